package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/holdfast-etcd/holdfast/chaos/internal/cli"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

// asCLI makes the test binary act as holdfast-chaos.
const asCLI = "HOLDFAST_TEST_AS_CLI"

const (
	head    = "Feature: f\n  Scenario: s\n"
	quick   = head + "    * a cluster \"demo\" with the spec {size: 10} is refused, mentioning \"spec.size\"\n"
	serving = head + "    Given an etcd cluster \"demo\" with 1 member on 1Gi volumes\n    And 5 keys are written\n"
)

func TestMain(m *testing.M) {
	simworld.Main()
	if os.Getenv(asCLI) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// process is one run of the CLI, with a temp dir of its own.
type process struct {
	*exec.Cmd
	temp           string
	stdout, stderr bytes.Buffer
}

func start(t *testing.T, feature string, args ...string) *process {
	t.Helper()
	return startWith(t, func(*exec.Cmd) {}, feature, args...)
}

func startWith(t *testing.T, change func(*exec.Cmd), feature string, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self, args...), temp: t.TempDir()}
	p.Dir, p.Stdout, p.Stderr = t.TempDir(), &p.stdout, &p.stderr
	p.Env = append(os.Environ(), asCLI+"=1", "TMPDIR="+p.temp)
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "f.feature"), []byte(feature), 0o600))
	change(p.Cmd)
	require.NoError(t, p.Start())
	return p
}

func (p *process) expectExit(t *testing.T, code int, words ...string) {
	t.Helper()
	_ = p.Wait()
	output := p.stdout.String() + p.stderr.String()
	for _, word := range words {
		if !strings.Contains(output, word) {
			t.Errorf("%v does not say %q:\n%s", p.Args[1:], word, output)
		}
	}
	if got := p.ProcessState.ExitCode(); got != code {
		t.Fatalf("%v exits with %d, want %d:\n%s", p.Args[1:], got, code, output)
	}
}

// children are the processes that run a program from the run's temp dir.
func (p *process) children() []string {
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	var found []string
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, p.temp) {
			found = append(found, target)
		}
	}
	return found
}

func eventually(t *testing.T, what string, is func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return is(), nil }) != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func TestBadInputExitsWith2(t *testing.T) {
	const skipped = head + "    Given an etcd cluster \"demo\" of the real version v3.6.18\n"
	for _, c := range []struct{ feature, args, want string }{
		{quick + "    oops\n", "run f.feature", "f.feature:4:"},
		{head + "    Given 5 keys get written\n", "run .", "the nearest is: 100 keys are written"},
		{quick, "run f.feature --tags @none", "no scenario ran"},
		{skipped, "run f.feature", "0 passed, 0 failed, 1 skipped"},
		{quick, "run f.feature --tags @a,", "cannot be read"},
		{quick, "run missing.feature", "no such file"},
		{quick, "run f.feature --format html", "junit"},
		{quick, "run f.feature --concurrency 0", "concurrency"},
		{quick, "run f.feature --kubeconfig=", "--kubeconfig is empty"},
		{quick, "run f.feature --kubeconfig missing", "missing"},
		{quick, "run f.feature --allow-cluster-wide", "add --kubeconfig"},
		{quick, "up --dir .", "holds other files, such as f.feature"},
	} {
		start(t, c.feature, strings.Fields(c.args)...).expectExit(t, 2, c.want)
	}
}

func TestAFailureExitsWith1AndKeepsItsEvidence(t *testing.T) {
	p := start(t, serving+"    Then every pod was replaced\n", "run", "f.feature")
	p.expectExit(t, 1, "> Then every pod was replaced", "expected every pod to be new", "0 passed, 1 failed")
	dir := regexp.MustCompile(`objects are in (\S+)`).FindStringSubmatch(p.stdout.String())
	if dir == nil {
		t.Fatalf("no folder is named in:\n%s", &p.stdout)
	}
	for _, pattern := range []string{"operator.log", "events.log", "objects.yaml", "*.demo-0.etcd.log"} {
		if found, _ := filepath.Glob(filepath.Join(dir[1], pattern)); len(found) != 1 {
			t.Errorf("%s has no %s", dir[1], pattern)
		}
	}
}

func TestFormatsForProgramsHaveStandardOutputToThemselves(t *testing.T) {
	junit := start(t, quick, "run", "f.feature", "--format", "junit")
	junit.expectExit(t, 0, "1 passed")
	var suites struct {
		Tests int `xml:"tests,attr"`
	}
	require.NoError(t, xml.Unmarshal(junit.stdout.Bytes(), &suites))
	cucumber := start(t, quick, "run", "f.feature", "--format", "cucumber")
	cucumber.expectExit(t, 0)
	var features []struct{ Name string }
	require.NoError(t, json.Unmarshal(cucumber.stdout.Bytes(), &features))
	if suites.Tests != 1 || len(features) != 1 || features[0].Name != "f" {
		t.Errorf("got %+v and %+v", suites, features)
	}
}

func TestStepsAreListed(t *testing.T) {
	start(t, "", "steps").expectExit(t, 0, "every pod is deleted at once", "@needs-node-power")
}

func TestNothingIsLeftBehind(t *testing.T) {
	const endless = serving + "    Then the cluster has 2 pods\n"
	for name, c := range map[string]struct {
		feature string
		signal  syscall.Signal
		code    int
	}{"success": {serving, 0, 0}, "Ctrl-C": {endless, syscall.SIGINT, 130}, "kill -9": {endless, syscall.SIGKILL, -1}} {
		t.Run(name, func(t *testing.T) {
			p := start(t, c.feature, "run", "f.feature")
			if c.signal != 0 {
				eventually(t, "etcd to run", func() bool { return strings.Contains(strings.Join(p.children(), " ")+" ", "/etcd ") })
				require.NoError(t, p.Process.Signal(c.signal))
			}
			p.expectExit(t, c.code)
			if c.signal == syscall.SIGKILL {
				eventually(t, "the children to end", func() bool { return len(p.children()) == 0 })
				eventually(t, "the temporary folders to go", func() bool {
					files, _ := os.ReadDir(p.temp)
					return len(files) == 0
				})
			}
			files, err := os.ReadDir(p.temp)
			if len(files) > 0 || len(p.children()) > 0 || err != nil {
				t.Errorf("left behind: %v, %v, %v", files, p.children(), err)
			}
		})
	}
}

func TestUpServesTheOperatorsKindsOnLoopbackUntilInterruptedAndResumes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "world")
	kubeconfig := filepath.Join(dir, "kubeconfig")
	for _, resumed := range []bool{false, true} {
		p := start(t, "", "up", "--dir", dir)
		eventually(t, "the kubeconfig", func() bool {
			_, err := os.Stat(kubeconfig)
			return err == nil
		})
		cfg, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		require.NoError(t, err)
		if !strings.HasPrefix(cfg.Host, "https://127.0.0.1:") {
			t.Fatalf("the server is %s", cfg.Host)
		}
		client := discovery.NewDiscoveryClientForConfigOrDie(cfg)
		_, err = client.ServerResourcesForGroupVersion("etcd.holdfast.dev/v1alpha1")
		created := client.RESTClient().Post().AbsPath("/api/v1/namespaces").Body([]byte(`{"metadata": {"name": "kept"}}`)).Do(t.Context()).Error()
		require.NoError(t, errors.Join(err, p.Process.Signal(os.Interrupt)))
		require.Equal(t, resumed, apierrors.IsAlreadyExists(created), "creating a namespace: %v", created)
		p.expectExit(t, 0, "kubeconfig")
	}
}

func TestVersionAndCompletion(t *testing.T) {
	start(t, "", "--version").expectExit(t, 0, "holdfast-chaos version dev")
	start(t, "", "completion", "bash").expectExit(t, 0, "__start_holdfast-chaos")
	start(t, "", "__complete", "fu").expectExit(t, 0, "fuzz\t")
}
