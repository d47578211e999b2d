package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/explore"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
)

// targetHunt is what fuzz or crashpoints asks of a target.
type targetHunt struct {
	explore.HuntOptions
	target *targetFlag
	paths  []string
	tags   string
	// dir is the folder for the results. If it is empty, they go to a new one in parent, or in the temp dir.
	dir, parent string
	concurrency int
	// timeout replaces the target's, unless it is zero.
	timeout time.Duration
	json    bool
}

// targetFaults returns the faults with the given names, or all if there is no name.
func targetFaults(names []string) (faults []plan.Fault, err error) {
	for _, name := range names {
		if !slices.Contains(plan.Faults(), plan.Fault(name)) {
			return nil, fmt.Errorf("--faults has %q, and those of a target are %v", name, plan.Faults())
		}
	}
	return slices.DeleteFunc(plan.Faults(), func(f plan.Fault) bool { return len(names) > 0 && !slices.Contains(names, string(f)) }), nil
}

func (h targetHunt) run(ctx context.Context, out io.Writer) error {
	suite, err := h.target.suite(ctx, h.paths, h.tags, h.concurrency)
	if err != nil {
		return err
	}
	defer suite.close() //nolint:errcheck // The folder also goes when the process ends.
	if h.timeout != 0 {
		suite.Target.Timeout = h.timeout
	}
	scripts := suite.Scripts()
	if len(scripts) == 0 {
		return errors.New("the tags select no scenario")
	}
	if err := h.makeDir(); err != nil {
		return err
	}
	display := newProgress(out)
	h.Log = display.log
	h.Progress = func(r *findings.Report) {
		display.show(float64(len(r.Plans))/float64(max(1, r.Planned)), r.String())
	}
	display.log(fmt.Sprintf("Seed %d. Each scenario first runs with no fault.", h.Seed))
	report := suite.Hunt(ctx, scripts, h.HuntOptions)
	unwritten := report.Write(h.dir)
	display.log(describe(report, h.dir))
	if h.json {
		unwritten = errors.Join(unwritten, json.NewEncoder(out).Encode(report))
	}
	switch {
	case ctx.Err() != nil:
		return exitError{exitInterrupted, errors.Join(unwritten, errInterrupted.cause)}
	case report.Confirmed() > 0:
		return exitError{exitFailed, unwritten}
	case unwritten != nil:
		return exitError{exitIncomplete, fmt.Errorf("the results could not be written: %w", unwritten)}
	case len(report.Plans) == 0:
		return errors.New("there was no plan to try: the operator has made no write at which these faults can be placed")
	case report.Incomplete():
		return exitError{code: exitIncomplete}
	}
	return nil
}

func (h *targetHunt) makeDir() (err error) {
	if h.dir != "" {
		return checkEmpty("--out", h.dir)
	}
	if h.parent != "" {
		if err := os.MkdirAll(h.parent, 0o755); err != nil {
			return err
		}
	}
	h.dir, err = os.MkdirTemp(h.parent, "holdfast-findings-")
	return err
}

func describe(r *findings.Report, dir string) string {
	lines := []string{""}
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s.html, with the fault %s. %s", filepath.Join(dir, f.Name), f.Fault, f.Rate()),
			"    "+strings.ReplaceAll(findings.Explain(f.Differences), "\n", "\n    "))
	}
	if r.Stopped != "" {
		lines = append(lines, r.Stopped)
	}
	return strings.Join(append(lines, fmt.Sprintf("%s. %s, in %.0f s.", r.Verdict(), r, r.Seconds), "The report is "+filepath.Join(dir, findings.Page)), "\n")
}
