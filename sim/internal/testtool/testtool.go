// Package testtool finds the programs that some tests need besides Go.
package testtool

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Kubectl returns the path in $KUBECTL, or else that of kubectl on the PATH.
func Kubectl(t testing.TB) string {
	t.Helper()
	return find(t, cmp.Or(os.Getenv("KUBECTL"), "kubectl"), "set KUBECTL")
}

// APIServer returns the path of kube-apiserver in $KUBEBUILDER_ASSETS, or else on the PATH.
func APIServer(t testing.TB) string {
	t.Helper()
	return find(t, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kube-apiserver"), "set KUBEBUILDER_ASSETS")
}

// Helm returns the path of helm on the PATH.
func Helm(t testing.TB) string {
	t.Helper()
	return find(t, "helm", "install it")
}

// find returns the path of the named program.
func find(t testing.TB, name, cure string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err, cure)
	return path
}

// Need skips the test if err says that the machine lacks something, or fails it if $CI is "true".
func Need(t testing.TB, err error, cure string) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%v: %s", err, cure)
	}
	t.Skipf("%v: %s", err, cure)
}

// Scope runs its clean-ups on demand, so that one server is gone before a benchmark starts the next.
type Scope struct {
	testing.TB
	cleanUps []func()
}

// Cleanup registers a function for End to call.
func (s *Scope) Cleanup(f func()) { s.cleanUps = append(s.cleanUps, f) }

// End calls the clean-ups, newest first.
func (s *Scope) End() {
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		cleanUp()
	}
	s.cleanUps = nil
}
