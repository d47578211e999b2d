//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/holdfast-etcd/holdfast/tools/internal/seaweed"
)

// withS3 returns a command line that runs argv beside a real S3 server, where pods can reach it. It adds the flag
// --host-ip.
func withS3(t *testing.T, argv ...string) []string {
	// The cluster's network may have no route out, so the server is installed from here.
	if _, err := seaweed.Install(t.Context()); err != nil {
		t.Fatal(err)
	}
	address, err := kind.HostIP(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return kind.Beside(slices.Concat([]string{filepath.Join(kind.Root, "bin", "holdfast-s3")}, argv, []string{"--host-ip=" + address})...)
}

func TestDisasterDrill(t *testing.T) {
	if smoke {
		t.Skip("SMOKE=1 leaves out the object store")
	}
	// No module can be downloaded from the cluster's network. So the test is compiled here, and so are the two programs
	// that it builds, which it then finds in Go's caches.
	const dir = "scenarios/internal/steps/bucket"
	built := t.TempDir()
	drill := filepath.Join(built, "drill.test")
	run(t.Context(), t, dir, "go", "test", "-c", "-ldflags=-s -w", "-vet=off", "-o", drill)
	run(t.Context(), t, "operator", "go", "build", "-ldflags=-s -w", "-o", built, "./cmd/kubectl-holdfast")
	run(t.Context(), t, "tools", "go", "build", "-ldflags=-s -w", "-o", built, "go.etcd.io/etcd/etcdutl/v3")
	if t.Failed() {
		return
	}
	suite(t, "drill", dir, withS3(t, drill, "-test.v", "-test.timeout=30m", "-test.run=DisasterDrill", "--kubeconfig="+kind.Kubeconfig())...)
}
