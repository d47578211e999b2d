// Command holdfast-sim runs a simulated Kubernetes cluster, by itself or around a command.
package main

import (
	"os"

	"github.com/holdfast-etcd/holdfast/sim/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
