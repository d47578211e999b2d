// Package examples_test hunts in the examples, with the command line that a user has.
package examples_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-etcd/holdfast/chaos"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/sim"
)

// asCLI makes the test binary act as holdfast-chaos.
const asCLI = "HOLDFAST_TEST_AS_CLI"

// scratch is a folder for what all tests share.
var scratch string

func TestMain(m *testing.M) {
	if os.Getenv(asOperator) != "" {
		fmt.Println(misbehave(context.Background()))
		os.Exit(1)
	}
	if os.Getenv(asCLI) != "" {
		chaos.Main(extension)
	}
	simworld.Main()
	dir, remove, err := sim.TempDir("holdfast-examples-")
	if scratch = dir; err == nil {
		m.Run()
		err = remove()
	}
	if err != nil {
		panic(err)
	}
}

// build compiles a program into the scratch folder.
func build(name, pkg string) (string, error) {
	executable := filepath.Join(scratch, name)
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-ldflags=-s -w", "-o", executable, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return executable, nil
}

var manager = sync.OnceValues(func() (string, error) { return build("manager", "./store") })

// project is a folder in which holdfast-chaos is run.
type project struct {
	testing.TB
	dir string
}

// store returns a copy of the example, built, with only the given bug. It has none if that is empty.
func store(t testing.TB, bug plan.Fault) project {
	t.Helper()
	p := project{t, t.TempDir()}
	executable, err := manager()
	require.NoError(t, err)
	for _, name := range []string{"config", "features"} {
		require.NoError(t, os.CopyFS(filepath.Join(p.dir, name), os.DirFS(filepath.Join("store", name))))
	}
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "bin"), 0o755))
	require.NoError(t, os.Symlink(executable, filepath.Join(p.dir, "bin", "manager")))
	text, err := os.ReadFile("store/holdfast-chaos.yaml")
	require.NoError(t, err)
	args := ""
	if bug != "" {
		args = fmt.Sprintf("args: [--bugs=%s]", bug)
	}
	p.write("holdfast-chaos.yaml", regexp.MustCompile(`args: .*`).ReplaceAllString(string(text), args))
	return p
}

func (p project) write(name, text string) {
	p.Helper()
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func (p project) read(name string) string {
	p.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p, err)
	return string(content)
}

func (p project) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(p, err)
	cmd := exec.CommandContext(p.Context(), self, args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), asCLI+"=1", "TMPDIR="+p.TempDir())
	return cmd
}

// chaos runs a command on the project's target, requires an exit code, and returns the output.
func (p project) chaos(code int, args ...string) string {
	p.Helper()
	cmd := p.command(append(args, "--target=holdfast-chaos.yaml")...)
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(p, err)
	}
	require.Equal(p, code, cmd.ProcessState.ExitCode(), "%v:\n%s", args, output)
	return string(output)
}

func (p project) fuzz(code int, args ...string) (r findings.Report) {
	p.Helper()
	p.Log(p.chaos(code, append([]string{"fuzz", "--seed=1", "--out=hunt"}, args...)...))
	require.NoError(p, json.Unmarshal([]byte(p.read("hunt/findings.json")), &r))
	return r
}

// together runs subtests all at once. They mostly wait, so the limit of parallel tests would only make them slow.
func together(t *testing.T, subtests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, subtest := range subtests {
		all.Go(func() { t.Run(name, subtest) })
	}
	all.Wait()
}

func TestEachPlantedBugIsFoundByItsFault(t *testing.T) {
	t.Parallel()
	harm := map[plan.Fault]string{
		plan.Crash:      "PersistentVolumeClaim demo-1 is left over",
		plan.LostAnswer: "PersistentVolumeClaim demo-[01] was deleted",
		plan.StaleView:  "PersistentVolumeClaim demo-1 was deleted",
		plan.Unobserved: "PersistentVolumeClaim demo-0 is missing",
		plan.TwoLeaders: "PersistentVolumeClaim demo-1 was deleted",
	}
	subtests := map[string]func(*testing.T){}
	for _, fault := range plan.Faults() {
		subtests[string(fault)] = func(t *testing.T) {
			p := store(t, fault)
			r := p.fuzz(1, "--faults="+string(fault), "--timeout=30s", "--concurrency=3", "--max-failures=1", "--shrink=0", "--replays=0")
			i := slices.IndexFunc(r.Findings, func(f findings.Finding) bool {
				return regexp.MustCompile("^" + harm[fault] + "$").MatchString(f.Title())
			})
			require.GreaterOrEqual(t, i, 0, "no finding says: %s", harm[fault])
			found := r.Findings[i]
			require.Equal(t, string(fault), found.Fault)
			require.Contains(t, p.read("hunt/junit.xml"), "<failure")
			require.Contains(t, p.read("hunt/"+found.Name+".html"), `<li class="fault">`)

			// The finding is a test that passes once the bug is mended.
			store(t, "").chaos(0, "run", filepath.Join(p.dir, "hunt", found.Name+".feature"))
		}
	}
	together(t, subtests)
}

func TestNothingIsFoundInTheMendedOperator(t *testing.T) {
	t.Parallel()
	r := store(t, "").fuzz(0, "--timeout=2m")
	require.Empty(t, r.Findings)
	require.Len(t, r.Plans, r.Planned)
	require.Len(t, r.Tallies(), len(plan.Faults()))
	for _, tally := range r.Tallies() {
		require.Positive(t, tally.Of(findings.Passed), tally.Fault)
	}
}

// BenchmarkPlans measures a whole hunt in the mended operator, from the program's start to its exit.
func BenchmarkPlans(b *testing.B) {
	_, err := manager()
	require.NoError(b, err)
	for b.Loop() {
		r := store(b, "").fuzz(0)
		b.ReportMetric(float64(r.Count(findings.Passed)), "plans")
		b.ReportMetric(float64(r.Count(findings.Passed))/b.Elapsed().Hours(), "plans/h")
	}
}
