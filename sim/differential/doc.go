// Package differential compares the simulator with judges that this project did not write: a real kube-apiserver, and
// the test suites of controller-runtime. It also measures the two side by side.
//
//	make test-requests             # generated requests, on a fresh seed
//	make test-controller-runtime   # controller-runtime's suites
//
// The valid objects that requests are made from are in testdata. Each has the status that a status write starts from.
package differential
