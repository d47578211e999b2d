package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/findings"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/plan"
	"github.com/holdfast-etcd/holdfast/chaos/internal/target/play"
	"github.com/holdfast-etcd/holdfast/scenarios"
)

// Run runs one scenario as it is written, which makes an explorer a [scenarios.Target]. One that has faults is compared
// with its clean runs.
func (e *Explorer) Run(ctx context.Context, script scenarios.Script, evidenceDir string) scenarios.Result {
	var t trial
	faulted := len(e.CleanForms(script.Steps)[0]) < len(script.Steps)
	if faulted {
		t = e.try(ctx, script.Steps, attempt{confirm: true})
	} else {
		t.Run = e.play(ctx, script.Steps, play.Options{})
	}
	result := scenarios.Result{Outcome: scenarios.Passed, Duration: t.Duration}
	var details []string
	if faulted && t.clean == nil {
		details = append(details, "This is the scenario without its faults.")
	} else {
		result.Steps = t.Taken
	}
	switch {
	case t.Err != nil:
		result.Outcome, details = scenarios.Inconclusive, append(details, t.Err.Error())
	case t.Failed():
		result.Outcome, result.Cause, details = scenarios.Failed, t.Differences[0].Cause(), append(details, findings.Explain(t.Differences))
	case t.Unreached():
		result.Outcome, details = scenarios.Inconclusive, append(details, "A fault has not struck. The operator's writes were:"+findings.ListWrites(t.Run))
	case t.Remark != "":
		details = append(details, t.Remark)
	}
	if t.Evidence != "" {
		var err error
		result.Evidence, err = keep(t, script, evidenceDir)
		details = append(details, "logs, events and objects are in "+result.Evidence)
		if err != nil {
			details = append(details, fmt.Sprint("not all evidence was saved: ", err))
		}
	}
	result.Detail = strings.Join(details, "\n")
	return result
}

// keep copies a run's evidence to a new folder, and adds the page of a failure.
func keep(t trial, script scenarios.Script, parent string) (dir string, err error) {
	if dir, err = os.MkdirTemp(parent, "holdfast-failure-"); err != nil {
		return "", err
	}
	if err = os.CopyFS(dir, os.DirFS(t.Evidence)); !t.Failed() {
		return dir, err
	}
	f := findings.Finding{Fault: string(plan.AsWritten), Scenario: script.Name, OriginalSteps: len(t.Steps)}
	f.Describe(t.Run, cmp.Or(t.clean, &play.Run{}))
	return dir, errors.Join(err, f.WritePage(filepath.Join(dir, "difference.html"), ""))
}
