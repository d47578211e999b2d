// Package testtool finds the programs that some tests need besides Go.
package testtool

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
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

// find returns the path of the named program. If the program is missing, it skips the test, or fails it if $CI is
// "true".
func find(t testing.TB, name, cure string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%v: %s", err, cure)
	}
	t.Skipf("%v: %s", err, cure)
	return ""
}
