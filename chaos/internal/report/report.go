// Package report writes the results of `holdfast-chaos fuzz` to a folder: summary.json, report.html, and a feature file
// for each failure.
package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/chaos/internal/summary"
	"github.com/holdfast-etcd/holdfast/chaos/internal/trial"
)

// Page is the name of the report in a folder of results.
const Page = "report.html"

// partial is the suffix of a file's name while the file is being written.
const partial = ".new"

//go:embed report.html
var layout string

// ErrUnwritten is wrapped by every error that [Write] returns.
var ErrUnwritten = errors.New("the report could not be written")

// Write writes the results to a folder. It replaces each file by a rename, so that a killed process leaves the previous
// results intact.
func Write(dir string, s *summary.Summary) error {
	if err := write(dir, s); err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritten, err)
	}
	return nil
}

// Partial reports whether name is that of a temporary file which an interrupted [Write] has left behind.
func Partial(name string) bool {
	whole, cut := strings.CutSuffix(name, partial)
	return cut && (whole == summary.File || whole == Page || strings.HasPrefix(whole, "seed-") && strings.HasSuffix(whole, ".feature"))
}

func write(dir string, s *summary.Summary) error {
	var page bytes.Buffer
	t, err := template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(layout)
	if err != nil {
		return err
	}
	content, err := json.MarshalIndent(s, "", " ")
	if err := errors.Join(err, t.Execute(&page, viewOf(s))); err != nil {
		return err
	}
	// summary.json is written first, since --resume needs it whenever the folder has any other result.
	if err := replace(filepath.Join(dir, summary.File), append(content, '\n')); err != nil {
		return err
	}
	for _, f := range s.Failures {
		if err := replace(filepath.Join(dir, f.Name()+".feature"), []byte(f.Feature)); err != nil {
			return err
		}
	}
	return replace(filepath.Join(dir, Page), page.Bytes())
}

func replace(path string, content []byte) error {
	if err := os.WriteFile(path+partial, content, 0o644); err != nil {
		return err
	}
	return os.Rename(path+partial, path)
}

type view struct {
	*summary.Summary
	// Verdict is the page's headline, and Tone selects its colour.
	Verdict, Tone    string
	PerHour, CPUEach float64
	Operations       []string
	Rows             []faultRow
	Charts           []chart
}

type faultRow struct {
	Fault string
	Cells []cell
}

type cell struct {
	summary.Count
	// Shade is how dark the cell is drawn, from 0 if no scenario had this operation and fault, to 4 if many did.
	Shade int
}

func viewOf(s *summary.Summary) view {
	v := view{Summary: s}
	v.Verdict, v.Tone = verdictOf(s)
	if s.Trials > 0 && s.Seconds > 0 {
		v.PerHour, v.CPUEach = float64(s.Trials)/s.Seconds*3600, s.CPUSeconds/float64(s.Trials)
	}
	// List every operation and fault that a run selected, even if it never came up, and then any others in the results,
	// which only another version of the program knows.
	faults := []string{"none"}
	for _, r := range s.Runs {
		v.Operations, faults = union(v.Operations, chosen(r.Operations, trial.Operations())), union(faults, chosen(r.Faults, trial.Faults()))
	}
	v.Operations = union(v.Operations, slices.Sorted(maps.Keys(s.Met)))
	for _, operation := range v.Operations {
		faults = union(faults, slices.Sorted(maps.Keys(s.Met[operation])))
	}
	for _, fault := range faults {
		row := faultRow{Fault: fault}
		for _, operation := range v.Operations {
			count := s.Met[operation][fault]
			row.Cells = append(row.Cells, cell{count, min(4, int(math.Ceil(math.Log(float64(max(0, count.Trials)+1)))))})
		}
		v.Rows = append(v.Rows, row)
	}
	for _, f := range s.Failures {
		v.Charts = append(v.Charts, chartOf(f))
	}
	return v
}

func verdictOf(s *summary.Summary) (verdict, tone string) {
	switch {
	case s.Failed > 0:
		return "Failed", "bad"
	case s.Passed == 0 || len(s.Gaps()) > 0:
		return "Incomplete", "waiting"
	case len(s.Warnings()) > 0:
		return "Every recorded trial passed", "plain"
	}
	return "Every planned trial passed", "good"
}

func chosen(some, all []string) []string {
	if len(some) == 0 {
		return all
	}
	return some
}

func union(have, more []string) []string {
	for _, name := range more {
		if !slices.Contains(have, name) {
			have = append(have, name)
		}
	}
	return have
}

// chart is the timeline of a failure, laid out for the page. Positions are in percent of its width.
type chart struct {
	summary.Failure
	Lanes []lane
	Ticks []mark
}

type lane struct {
	Name  string
	Marks []mark
}

type mark struct {
	Label, Title, Tone string
	Left, Width        float64
}

func chartOf(f summary.Failure) chart {
	var spans []summary.Span
	for i, step := range f.Steps {
		if step.To > 0 {
			spans = append(spans, summary.Span{Lane: "steps", Text: fmt.Sprint(i+1, ". ", step.Text), Tone: "step", From: step.From, To: step.To})
		}
	}
	spans = append(spans, f.Timeline...)
	// End the chart soon after the last change. Otherwise a long wait that timed out would take up most of the width.
	end, lastChange := 0.001, 0.0
	for _, span := range spans {
		if end = max(end, span.To); !strings.HasPrefix(span.Lane, "client") {
			lastChange = max(lastChange, span.From)
		}
	}
	end = min(end, 1+lastChange*1.3)
	c := chart{Failure: f}
	for _, span := range spans {
		i := slices.IndexFunc(c.Lanes, func(l lane) bool { return l.Name == span.Lane })
		if i < 0 {
			i, c.Lanes = len(c.Lanes), append(c.Lanes, lane{Name: span.Lane})
		}
		if from := max(0, span.From); from < end {
			c.Lanes[i].Marks = append(c.Lanes[i].Marks, mark{
				Label: span.Text, Title: fmt.Sprintf("%.2f s to %.2f s: %s", span.From, span.To, span.Text), Tone: cmp.Or(span.Tone, "plain"),
				Left: percent(from, end), Width: percent(min(span.To, end)-from, end),
			})
		}
	}
	every := math.Pow(10, math.Floor(math.Log10(end/1.5)))
	for n := 0.0; n*every < end*0.97; n++ {
		c.Ticks = append(c.Ticks, mark{Label: fmt.Sprintf("%.4g s", n*every), Left: percent(n*every, end)})
	}
	return c
}

func percent(part, whole float64) float64 { return math.Round(max(0, part)/whole*1e5) / 1e3 }
