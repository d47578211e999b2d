// Command holdfast-chaos runs scenarios against an operator and hunts for its bugs: the Holdfast operator, or any that a
// target file names.
package main

import "github.com/holdfast-etcd/holdfast/chaos"

func main() { chaos.Main() }
