package examples_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/chaos"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
)

// extension is what the test's holdfast-chaos has beyond the real one.
var extension = chaos.Extension{
	Steps: []chaos.Step{{
		Pattern: `there must be (\d+) claims in the end`, Example: "there must be 2 claims in the end",
		Run: func(_ context.Context, s *chaos.Scenario, args []string) error {
			s.Values["claims"] = args[0]
			return nil
		},
	}},
	Checks: []chaos.Check{{Name: "The number of claims", Run: func(ctx context.Context, s *chaos.Scenario) error {
		var claims corev1.PersistentVolumeClaimList
		err := s.Client.List(ctx, &claims)
		if want, asked := s.Values["claims"]; asked && want != fmt.Sprint(len(claims.Items)) {
			return fmt.Errorf("there are %d", len(claims.Items))
		}
		return err
	}}},
}

const created = "Feature: f\n  Scenario: s\n    * the objects of \"config/samples/store.yaml\" are applied\n    * 2 pods are ready\n"

// patient returns a copy of the example whose waits do not run out on a busy machine.
func patient(t *testing.T, bug plan.Fault) project {
	t.Helper()
	p := store(t, bug)
	p.write("holdfast-chaos.yaml", strings.Replace(p.read("holdfast-chaos.yaml"), "timeout: 15s", "timeout: 30s", 1))
	return p
}

func TestCommands(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"steps that pass": stepsThatPass, "steps that fail": stepsThatFail, "a finding is shrunk": aFindingIsShrunk,
		"init": initWritesWhatRuns, "up": upKeepsTheOperatorRunning, "Holdfast": holdfastIsATarget,
	})
}

func stepsThatPass(t *testing.T) {
	p := patient(t, "")
	p.write("f.feature", created+`    * Store.example.com "default/demo" is patched with:
      """
      [{op: replace, path: /spec/replicas, value: 1}]
      """
    * Pod "demo-1" is gone
    * Pod "demo-0" has the condition Ready
    * spec.containers[0].image of Pod "demo-0" is "example.com/store"
    * these objects are applied:
      """
      {apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {a: b}}
      """
    * data.a of ConfigMap "notes" is set to "$(c) 'd'"
    * data.a of ConfigMap "notes" is $(c) 'd'
    * the command "grep -c token $KUBECONFIG > count" is run
    * the command "cat count" prints "1"
    * the file "/a/b" on claim "demo-0" is written with "hello"
    * the file "a/b" on claim "demo-0" holds "hello"
    * the objects of "config/samples" are deleted
    * 0 pods are ready
    * there must be 0 claims in the end
`)
	p.chaos(0, "run", "f.feature")
	require.Contains(t, p.chaos(0, "steps"), "there must be 2 claims in the end")
}

func stepsThatFail(t *testing.T) {
	p := patient(t, "")
	cases := map[string]string{
		`1 pod is ready`:                                       `the pods ["demo-0" "demo-1"] are ready`,
		`Pod "demo-0" is gone`:                                 "it is there",
		`Pod "demo-2" exists`:                                  `pods "demo-2" not found`,
		`Pod "demo-0" has the condition Ready=False`:           "it is True",
		`status.members of Store "demo" is 3`:                  "it is 2",
		`the command "echo one" prints "two"`:                  `it prints "one\n"`,
		`the file "a" on claim "demo-0" holds "x"`:             "no such file",
		`the file "../a" on claim "demo-0" is written with ""`: "escapes",
		`spec.replica of Store "demo" is set to 1`:             `unknown field "spec.replica"`,
		`Stor "demo" is deleted`:                               "the cluster serves no kind Stor",
		`the command "echo sorry; exit 7" is run`:              "exit status 7: sorry",
		`there must be 3 claims in the end`:                    "there are 2",
	}
	feature := strings.Replace(created, "Scenario: s", "Background:", 1)
	for step := range cases {
		feature += fmt.Sprintf("  Scenario: s\n    * %s\n", step)
	}
	p.write("f.feature", feature)
	output := p.chaos(1, "run", "f.feature", "--concurrency=4")
	require.Contains(t, output, fmt.Sprintf("0 passed, %d failed", len(cases)))
	for _, message := range cases {
		require.Contains(t, output, message)
	}
}

func aFindingIsShrunk(t *testing.T) {
	p := patient(t, plan.LostAnswer)
	needed := []string{`the operator will get an error for its write "create Pod demo-0", which succeeds`, `the objects of "config/samples/store.yaml" are applied`}
	p.write("f.feature", "Feature: f\n  Scenario: s\n    * the command \"true\" is run\n    * "+strings.Join(needed, "\n    * ")+"\n    * Store \"demo\" is deleted\n")
	r := p.fuzz(1, "--replays=2", "f.feature")
	require.Len(t, r.Findings, 1)
	require.Equal(t, needed, r.Findings[0].Steps)
	require.Contains(t, p.read("hunt/finding-1.feature"), "It failed in 2 of 2 replays.")
}

func initWritesWhatRuns(t *testing.T) {
	p := store(t, "")
	require.NoError(t, os.Remove(filepath.Join(p.dir, "holdfast-chaos.yaml")))
	p.write("main.go", "package main")
	output, err := p.command("init").CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "go build -o bin/manager .\n")
	require.Contains(t, p.chaos(0, "run"), `spec.replicas of Store.example.com "demo" is set to 4`)
}

func upKeepsTheOperatorRunning(t *testing.T) {
	p := store(t, "")
	cmd := p.command("up", "--target=holdfast-chaos.yaml", "--dir=world")
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = output.Read(make([]byte, 1000)) // It prints nothing until the cluster is up.
	require.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(p.dir, "world", "kubeconfig"))
	require.NoError(t, err)
	config.Timeout = time.Minute
	c, err := client.New(config, client.Options{})
	require.NoError(t, err)
	var operator appsv1.Deployment
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "store-system", Name: "store-operator"}, &operator))
	require.EqualValues(t, 1, operator.Status.AvailableReplicas)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.NoError(t, cmd.Wait())
}

func holdfastIsATarget(t *testing.T) {
	executable, err := build("holdfast-operator", "github.com/holdfast-etcd/holdfast/operator/cmd/holdfast-operator")
	require.NoError(t, err)
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	example, p := project{t, "holdfast"}, project{t, t.TempDir()}
	p.write("holdfast-chaos.yaml", strings.NewReplacer("../../../bin/holdfast-operator", executable, "../../..", checkout).Replace(example.read("holdfast-chaos.yaml")))
	p.write("cluster.feature", example.read("cluster.feature"))
	p.chaos(0, "run")
}
