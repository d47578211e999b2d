package findings

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/holdfast-etcd/holdfast/scenarios"
)

// These are the names of a hunt's files.
const (
	Page    = "report.html"
	Summary = "findings.json"
	JUnit   = "junit.xml"
)

// shownLines bounds the story of a run on a page, since an operator whose writes never stop makes thousands.
const shownLines = 1000

//go:embed pages.html
var pagesText string

var pages = template.Must(template.New("").Parse(pagesText))

// Write writes the report's files into a folder, and copies the evidence there.
func (r *Report) Write(dir string) (err error) {
	for _, f := range r.Findings {
		base := filepath.Join(dir, f.Name)
		command := fmt.Sprintf("holdfast-chaos run --target=%s -- %s", shellWord(r.Target), shellWord(base+".feature"))
		err = errors.Join(err, os.WriteFile(base+".feature", f.Feature(), 0o644), f.WritePage(base+".html", command))
		if f.evidence != "" {
			err = errors.Join(err, os.CopyFS(base, os.DirFS(f.evidence)))
		}
	}
	for i := range r.Plans {
		if p := &r.Plans[i]; p.Evidence != "" {
			name := fmt.Sprint("inconclusive-", i+1)
			err, p.Evidence = errors.Join(err, os.CopyFS(filepath.Join(dir, name), os.DirFS(p.Evidence))), name
		}
	}
	summary, summaryErr := json.MarshalIndent(r, "", "  ")
	junit, junitErr := scenarios.JUnit(r.results(), time.Duration(r.Seconds*float64(time.Second)))
	return errors.Join(err, summaryErr, junitErr, render(filepath.Join(dir, Page), "report", r),
		os.WriteFile(filepath.Join(dir, Summary), append(summary, '\n'), 0o644), os.WriteFile(filepath.Join(dir, JUnit), junit, 0o644))
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// WritePage writes the page that shows the differences beside the operator's writes. command replays the finding.
func (f Finding) WritePage(name, command string) error {
	ends := func(lines []line) []line {
		if len(lines) <= shownLines {
			return lines
		}
		gap := line{Class: "other", Text: fmt.Sprintf("(%d lines are left out)", len(lines)-shownLines), Seconds: lines[shownLines/2].Seconds}
		return slices.Concat(lines[:shownLines/2], []line{gap}, lines[len(lines)-shownLines/2:])
	}
	return render(name, "finding", struct {
		Finding
		Command, Text, Caveat string
		Faulted, Clean        []line
	}{f, command, string(f.Feature()), caveat(f.Differences), ends(f.faulted), ends(f.clean)})
}

func render(name, page string, data any) error {
	var text bytes.Buffer
	return errors.Join(pages.ExecuteTemplate(&text, page, data), os.WriteFile(name, text.Bytes(), 0o644))
}

// Tally counts the outcomes of one fault's plans.
type Tally struct {
	Fault    string
	Outcomes map[Outcome]int
}

// Of returns the number of plans with an outcome.
func (t Tally) Of(outcome Outcome) int { return t.Outcomes[outcome] }

// Tallies returns a tally for each fault that was tried, in alphabetical order.
func (r *Report) Tallies() (all []Tally) {
	for _, p := range r.Plans {
		i, found := slices.BinarySearchFunc(all, p.Fault, func(t Tally, fault string) int { return strings.Compare(t.Fault, fault) })
		if !found {
			all = slices.Insert(all, i, Tally{p.Fault, map[Outcome]int{}})
		}
		all[i].Outcomes[p.Outcome]++
	}
	return all
}

// results returns a test case for each plan, in a suite for each scenario.
func (r *Report) results() (all []scenarios.Result) {
	outcomes := map[Outcome]scenarios.Outcome{Passed: scenarios.Passed, Failed: scenarios.Failed, NotReached: scenarios.Skipped, Inconclusive: scenarios.Inconclusive}
	for _, p := range r.Plans {
		result := scenarios.Result{File: p.Scenario, Name: p.Fault + ": " + p.Title, Outcome: outcomes[p.Outcome], Detail: p.Detail, Duration: time.Duration(p.Seconds * float64(time.Second))}
		if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Name == p.Finding }); i >= 0 {
			f := r.Findings[i]
			if result.Detail = fmt.Sprintf("%s\nSee %s.html. %s", Explain(f.Differences), f.Name, f.Rate()); f.Unconfirmed() {
				result.Outcome = scenarios.Inconclusive
			}
		} else if p.Outcome == NotReached && p.Detail == "" {
			result.Detail = "The operator did not make the write that the fault waited for."
		}
		all = append(all, result)
	}
	slices.SortStableFunc(all, func(a, b scenarios.Result) int { return strings.Compare(a.File+"\x00"+a.Name, b.File+"\x00"+b.Name) })
	return all
}
