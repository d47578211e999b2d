// Package conformance holds the tests that make the same calls and the same
// assertions on the simulator and on real Kubernetes.
//
//	go test ./conformance                     # on the simulator
//	go test ./conformance -kubeconfig FILE    # on a real cluster
//	go test ./conformance -executable FILE    # on the simulator, with a built testprogram in Linux namespaces
//
// With -executable, add -skip CommandThatDoesNotExist: an executable runs in place of such a command.
//
// A real cluster must be one that can be thrown away, with three workers, the
// simulator's four storage classes, and the image of package testprogram.
package conformance
