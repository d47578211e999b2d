// Command holdfast-chaos runs scenarios against the operator, on the simulator or on a real cluster.
package main

import (
	"os"

	"github.com/holdfast-etcd/holdfast/chaos/internal/cli"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

func main() {
	simworld.Main()
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
