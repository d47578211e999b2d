// Command stepper is the conformance suite's program, for the image that a real cluster runs.
package main

import "github.com/holdfast-etcd/holdfast/sim/internal/stepper"

func main() { stepper.Main() }
