package scenarios

import (
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"
	"time"
)

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Status  Outcome       `xml:"status,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
}

// JUnit renders results as JUnit XML, with a suite for each run of results that have the same File.
func JUnit(results []Result, took time.Duration) ([]byte, error) {
	var files [][]record
	for i, r := range results {
		if i == 0 || r.File != results[i-1].File {
			files = append(files, nil)
		}
		files[len(files)-1] = append(files[len(files)-1], record{Result: r})
	}
	return junitReport(files, took)
}

// junitReport renders the results as JUnit XML, with a suite for each feature. An inconclusive scenario is an error, which
// is JUnit's word for a test that came to no verdict.
func junitReport(features [][]record, took time.Duration) ([]byte, error) {
	all := junitSuites{junitTotals: junitTotals{Name: "holdfast", Time: seconds(took)}}
	for _, records := range features {
		suite := junitSuite{junitTotals: junitTotals{Name: records[0].File}}
		if s := records[0].scenario; s != nil {
			suite.Name = s.Document.Feature.Name
		}
		sameName, seen := map[string]int{}, map[string]int{}
		for _, r := range records {
			sameName[r.Name]++
		}
		var spent time.Duration
		for _, r := range records {
			c := junitCaseOf(r)
			if seen[r.Name]++; sameName[r.Name] > 1 {
				c.Name += fmt.Sprintf(" #%d", seen[r.Name])
			}
			suite.Cases, spent = append(suite.Cases, c), spent+r.Duration
			suite.count(r.Outcome)
			all.count(r.Outcome)
		}
		suite.Time = seconds(spent)
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}

func junitCaseOf(r record) junitCase {
	var lines []string
	for i := range r.steps {
		lines = append(lines, r.stepLine(i))
	}
	if r.First != nil {
		lines = append(lines, r.Explain())
	}
	c := junitCase{Name: r.Name, Status: r.Outcome, Time: seconds(r.Duration), Output: strings.Join(lines, "\n")}
	switch r.Outcome {
	case Failed:
		c.Failure = &junitMessage{Message: r.Explain()}
	case Inconclusive:
		c.Error = &junitMessage{Message: r.Explain(), Type: string(Inconclusive)}
	case Skipped:
		c.Skipped = &junitMessage{Message: r.Explain()}
	}
	return c
}

func (t *junitTotals) count(outcome Outcome) {
	t.Tests++
	switch outcome {
	case Failed:
		t.Failures++
	case Inconclusive:
		t.Errors++
	case Skipped:
		t.Skipped++
	}
}

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }
