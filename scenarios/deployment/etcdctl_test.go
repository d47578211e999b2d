package deployment

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// pluginDir is made and removed by TestMain.
var pluginDir string

// buildPlugin builds the kubectl plugin. The test needs the real program, because the plugin runs etcdctl in a second
// process of itself.
var buildPlugin = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "-C", "../../operator", "build", "-ldflags=-s -w", "-o", pluginDir, "./cmd/kubectl-holdfast").CombinedOutput()
})

func (s *site) etcdctl(cluster, input string, args ...string) (stdout, stderr string, code int) {
	s.Helper()
	if out, err := buildPlugin(); err != nil {
		s.Fatalf("%v: %s", err, out)
	}
	own := []string{"etcdctl", cluster, "--namespace=default", "--kubeconfig=" + s.kubeconfig(), "--cache-dir=" + s.TempDir(), "--"}
	cmd := exec.CommandContext(s.Context(), filepath.Join(pluginDir, "kubectl-holdfast"), append(own, args...)...)
	var out, errOut strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errOut
	// A shell that is set up for another etcd must not lead the command there.
	cmd.Env = append(os.Environ(), "ETCDCTL_ENDPOINTS=127.0.0.1:1", "ETCDCTL_COMMAND_TIMEOUT=2m", "ETCDCTL_DIAL_TIMEOUT=2m")
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

func (s *site) expectEtcdctl(cluster, want string, args ...string) {
	s.Helper()
	if out, errOut, code := s.etcdctl(cluster, "", args...); out != want || errOut != "" || code != 0 {
		s.Errorf("etcdctl %q exits with %d, and prints %q and %q; want %q", args, code, out, errOut, want)
	}
}

func TestEtcdctlReachesAClusterWithTLSAndPassesItsStreamsAndExitCode(t *testing.T) {
	s := newSite(t, testSpeed)
	s.installManifests()
	s.runManager(usualNamespace)
	s.createCluster("default", "demo", 1)
	s.awaitSettled("default")
	if endpoint := s.cluster("default", "demo").Status.Endpoint; !strings.HasPrefix(endpoint, "https:") {
		t.Fatalf("the endpoint is %s", endpoint)
	}
	if out, errOut, code := s.etcdctl("demo", "from $(standard) input", "put", "key"); out != "OK\n" || code != 0 {
		t.Errorf("a put exits with %d, and prints %q and %q", code, out, errOut)
	}
	s.expectEtcdctl("demo", "from $(standard) input\n", "get", "key", "--print-value-only")
	const badArguments = 128
	if out, errOut, code := s.etcdctl("demo", "", "get"); out != "" || !strings.Contains(errOut, "needs one argument") || code != badArguments {
		t.Errorf("a get with no key exits with %d, and prints %q and %q", code, out, errOut)
	}
	if _, errOut, code := s.etcdctl("other", "", "get", "key"); !strings.Contains(errOut, "other") || !strings.Contains(errOut, "default") || code != 1 {
		t.Errorf("a cluster that does not exist gives %d and %q", code, errOut)
	}
}
