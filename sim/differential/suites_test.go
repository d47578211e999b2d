//go:build e2e

package differential

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/sim/internal/realserver"
	"github.com/holdfast-etcd/holdfast/sim/internal/testtool"
)

const controllerRuntime = "sigs.k8s.io/controller-runtime"

// suite is a package of controller-runtime whose Ginkgo specs use envtest.
type suite struct{ path, dir string }

func listSuites(t *testing.T) (suites []suite) {
	for line := range strings.Lines(goCommand(t, "list", "-e", "-f", "{{.ImportPath}}\t{{.Dir}}", controllerRuntime+"/pkg/...")) {
		path, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		files, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
		require.NoError(t, err)
		if regexp.MustCompile(*only).MatchString(path) && slices.ContainsFunc(files, func(name string) bool {
			source, err := os.ReadFile(name)
			require.NoError(t, err)
			return startsEnvironment.Match(source) && bytes.Contains(source, []byte(`. "github.com/onsi/ginkgo`))
		}) {
			suites = append(suites, suite{path, dir})
		}
	}
	return suites
}

var startsEnvironment = regexp.MustCompile(`&(envtest\.)?Environment\{`)

// run runs a suite's test binary, which is the last word of the command, and returns the failure of each spec by its
// name. That is empty for a spec that has passed.
func (s suite) run(t *testing.T, env []string, command ...string) (map[string]string, time.Duration) {
	report := filepath.Join(t.TempDir(), "report.json")
	cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], "-ginkgo.json-report="+report, "-ginkgo.seed=1", "-ginkgo.timeout=10m")...)
	// The proxy is a closed port, so that no spec can reach anything but this machine.
	cmd.Dir, cmd.Env = s.dir, slices.Concat(os.Environ(), env, []string{"HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=::,0.0.0.0", "no_proxy="})
	began := time.Now()
	output, _ := cmd.CombinedOutput() // The report says which specs have failed.
	took := time.Since(began)
	content, err := os.ReadFile(report)
	require.NoError(t, err, "%s", output)
	var reports []struct {
		SpecReports []struct {
			ContainerHierarchyTexts           []string
			LeafNodeType, LeafNodeText, State string
			LeafNodeLocation                  struct{ LineNumber int }
			Failure                           struct{ Message string }
		}
	}
	require.NoError(t, json.Unmarshal(content, &reports))
	failures := map[string]string{}
	for _, spec := range reports[0].SpecReports {
		name := fmt.Sprintf("%s %s (line %d)", strings.Join(spec.ContainerHierarchyTexts, " "), spec.LeafNodeText, spec.LeafNodeLocation.LineNumber)
		if spec.LeafNodeType == "It" && spec.State == "passed" {
			failures[name] = ""
		} else if spec.LeafNodeType == "It" {
			failures[name] = spec.State + ": " + strings.Join(strings.Fields(spec.Failure.Message), " ")
		}
	}
	return failures, took
}

// TestControllerRuntime runs each suite, as its module ships it, on envtest and on holdfast-sim. Of the specs that pass
// on envtest, 99 in 100 must pass on the simulator.
func TestControllerRuntime(t *testing.T) {
	simulator := buildSimulator(t)
	// Some suites never stop their environment, so each server is made to end with the process that has started it.
	wrap := func(variable, flags string) string {
		script := filepath.Join(t.TempDir(), "server")
		require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nexec setpriv --pdeathsig KILL \"$%s\" %s \"$@\"\n", variable, flags), 0o755))
		return script
	}
	binaries := []string{
		"REAL_SERVER=" + testtool.APIServer(t), "REAL_ETCD=" + realserver.Etcd(t), "TEST_ASSET_KUBECTL=" + testtool.Kubectl(t), "TEST_ASSET_ETCD=" + wrap("REAL_ETCD", ""),
		// Without an address to advertise, kube-apiserver looks for an outside one, which a machine may not have.
		"TEST_ASSET_KUBE_APISERVER=" + wrap("REAL_SERVER", "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none"),
		"USE_EXISTING_CLUSTER=false", "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=2m",
	}
	var judged, passed int
	for _, s := range listSuites(t) {
		binary := filepath.Join(t.TempDir(), "suite.test")
		goCommand(t, "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary, s.path)
		actual, actualTime := s.run(t, binaries, binary)
		simulated, simulatedTime := s.run(t, nil, simulator, "run", "--bare", "--", binary)
		maps.DeleteFunc(actual, func(_, failure string) bool { return failure != "" })
		require.NotEmpty(t, actual, "no spec of %s passes on envtest", s.path)
		here := len(actual)
		for _, name := range slices.Sorted(maps.Keys(actual)) {
			if failure, ran := simulated[name]; failure != "" || !ran {
				here--
				t.Logf("    %s: %.400s", name, failure)
			}
		}
		t.Logf("%s: %d specs pass on envtest in %.1f s, and %d of them on the simulator in %.1f s.", s.path, len(actual), actualTime.Seconds(), here, simulatedTime.Seconds())
		judged, passed = judged+len(actual), passed+here
	}
	t.Logf("%d of %d specs pass.", passed, judged)
	require.Positive(t, judged)
	require.GreaterOrEqual(t, 100*passed, 99*judged, "fewer than 99 in 100 pass")
}
