// Package mutants plants bugs in the operator and the agent, to show that holdfast-chaos finds them. The compiler is
// given scratch copies of the changed files, so the tree is never touched and no switch for a bug exists in it.
package mutants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

// Mutant is one bug.
type Mutant struct {
	Name, Bug string
	Edits     []Edit
	// Hunt is the arguments of holdfast-chaos that are to catch it.
	Hunt []string
	// Signs are words of which the failure must have one, so that an unrelated failure does not count.
	Signs []string
}

// Edit replaces a text that a file has exactly once.
type Edit struct{ File, Old, New string }

// Apply returns the changed files by their absolute paths.
func (m Mutant) Apply(root string) (map[string]string, error) {
	files := map[string]string{}
	for _, e := range m.Edits {
		path := filepath.Join(root, e.File)
		if files[path] == "" {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("%s no longer applies: %w", m.Name, err)
			}
			files[path] = string(content)
		}
		if n := strings.Count(files[path], e.Old); n != 1 {
			return nil, fmt.Errorf("%s no longer applies: %s has %q %d times, and not once; mend tools/internal/mutants/list.go", m.Name, e.File, e.Old, n)
		}
		files[path] = strings.Replace(files[path], e.Old, e.New, 1)
	}
	return files, nil
}

// Options are the same for every mutant.
type Options struct {
	Root string
	// Dir gets a folder for each mutant, with the changed files and what the hunt wrote.
	Dir string
	// Seed and Trials are for fuzz, and Whole keeps it from being narrowed.
	Seed, Trials int
	Whole        bool
}

// Catch is how a mutant was caught.
type Catch struct {
	By, Sign string
	After    time.Duration
	// Trial counts from 1. It is zero unless fuzz caught it.
	Trial int
}

// Try builds holdfast-chaos with the mutant in it, and fails unless the hunt finds it.
func (m Mutant) Try(ctx context.Context, o Options) (Catch, error) {
	dir := filepath.Join(o.Dir, m.Name)
	binary, results := filepath.Join(dir, "holdfast-chaos"), filepath.Join(dir, "results")
	defer os.Remove(binary)
	if err := m.build(ctx, o.Root, dir, binary); err != nil {
		return Catch{}, err
	}
	if m.Hunt[0] == "fuzz" && o.Whole {
		m.Hunt = m.Hunt[:1]
	}
	const timeout, once = "--timeout=45s", "--max-failures=1"
	hunt := exec.CommandContext(ctx, binary, slices.Concat(m.Hunt, map[string][]string{
		"fuzz":        {fmt.Sprint("--seed=", o.Seed), fmt.Sprint("--trials=", o.Trials), "--out=" + results, "--shrink=0", "--replays=0", timeout, once},
		"crashpoints": {"--evidence=" + results, "--per-run=4", timeout, once},
		"run":         {"--evidence=" + results},
	}[m.Hunt[0]])...)
	hunt.Cancel = func() error { return hunt.Process.Signal(os.Interrupt) }
	began, log := time.Now(), filepath.Join(dir, "output.log")
	output, err := hunt.CombinedOutput()
	catch := Catch{By: m.hunt(), After: time.Since(began)}
	switch code := hunt.ProcessState.ExitCode(); {
	case errors.Join(ctx.Err(), os.WriteFile(log, output, 0o644)) != nil || code < 0 || code > 1:
		return catch, fmt.Errorf("%s: the hunt did not finish (%w): see %s", m.Name, err, log)
	case code == 0:
		return catch, fmt.Errorf("%s survived %s: see %s", m.Name, catch.By, log)
	}
	for line := range strings.Lines(string(output)) {
		if slices.ContainsFunc(m.Signs, func(sign string) bool { return strings.Contains(line, sign) }) {
			if _, err := fmt.Sscanf(line, "Trial %d failed:", &catch.Trial); err == nil {
				_, line, _ = strings.Cut(line, ": ")
				catch.Trial++
			}
			catch.Sign = strings.TrimSpace(line)
			return catch, nil
		}
	}
	return catch, fmt.Errorf("%s: the hunt failed with none of %q, so perhaps for another cause: see %s", m.Name, m.Signs, log)
}

func (m Mutant) build(ctx context.Context, root, dir, binary string) error {
	files, err := m.Apply(root)
	if err := errors.Join(err, os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, content := range files {
		overlay.Replace[path] = filepath.Join(dir, filepath.Base(filepath.Dir(path))+"-"+filepath.Base(path)+".txt")
		err = errors.Join(err, os.WriteFile(overlay.Replace[path], []byte(content), 0o644))
	}
	content, marshalErr := json.Marshal(overlay)
	list := filepath.Join(dir, "overlay.json")
	if err := errors.Join(err, marshalErr, os.WriteFile(list, content, 0o644)); err != nil {
		return err
	}
	compiler := shell.Command{Dir: root, Env: []string{"CGO_ENABLED=0"}}
	if _, err := compiler.Run(ctx, "go", "build", "-overlay="+list, "-ldflags=-s -w", "-o", binary, "./chaos/cmd/holdfast-chaos"); err != nil {
		return fmt.Errorf("%s no longer builds: %w", m.Name, err)
	}
	return nil
}
