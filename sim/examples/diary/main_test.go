package main

import (
	"fmt"
	"testing"

	"github.com/holdfast-etcd/holdfast/sim"
)

func TestMain(m *testing.M) {
	sim.Main(scribe)
	m.Run()
}

func Example() {
	if err := run(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// the pod reads "I woke up\n"
	// the pod is deleted
	// the pod reads "I woke up\nI woke up\n"
}
