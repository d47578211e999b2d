package sim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var bothPassed = regexp.MustCompile(`(?s)--- PASS: Example.*--- PASS: TestTheDatabaseBecomesReady`)

func TestModuleOutsideTheRepositoryPassesTheExampleAndThatOfTheDocs(t *testing.T) {
	const module = "github.com/holdfast-etcd/holdfast/sim"
	here, err := os.Getwd()
	noError(t, err)
	outside := t.TempDir()
	noError(t, os.CopyFS(outside, os.DirFS("examples/diary")))
	page, err := os.ReadFile("../docs/simulator.md")
	noError(t, err)
	_, first, _ := strings.Cut(string(page), "```go\n")
	first, _, _ = strings.Cut(first, "```")
	noError(t, os.Mkdir(filepath.Join(outside, "demo"), 0o700))
	noError(t, os.WriteFile(filepath.Join(outside, "demo", "demo_test.go"), []byte(first), 0o600))
	// Starting from this module's requirements spares the test a look-up of versions.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(name)
		noError(t, err)
		noError(t, os.WriteFile(filepath.Join(outside, name), content, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outside", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + here},
		{"test", "-count=1", "-v", "-vet=off", "-ldflags=-s -w", "./..."},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = outside, append(os.Environ(), "GOWORK=off")
		output, err := cmd.CombinedOutput()
		if err != nil || args[0] == "test" && !bothPassed.Match(output) {
			t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
		}
	}
}
