// Command testprogram is the conformance suite's program, for the image that a real cluster runs.
package main

import "github.com/holdfast-etcd/holdfast/sim/internal/testprogram"

func main() { testprogram.Main() }
