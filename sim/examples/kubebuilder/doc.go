// Package kubebuilder is an operator laid out as kubebuilder scaffolds one: a kind, a defaulting and a validating
// webhook, a controller, and a config folder. The same test suite runs on envtest and on the simulator, and
// setup_test.go holds all that differs between the two.
package kubebuilder
