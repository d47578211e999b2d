// Package conformance holds the tests that make the same calls and the same
// assertions on the simulator and on real Kubernetes.
//
//	go test ./conformance                     # on the simulator
//	go test ./conformance -kubeconfig FILE    # on a real cluster
//
// A real cluster must be one that can be thrown away, with three workers, the
// simulator's four storage classes, and the image of package testprogram.
package conformance
