package scenarios_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

// sparing is a scenario that passes with one fault that finds no target and one step that is not run.
const sparing = `Scenario: sparing
Given no step follows a loss that the promises do not cover
And a fault that finds no target is passed over
And an etcd cluster "demo" with 1 member on 1Gi volumes
When pod "demo-7" hangs
And the volume of pod "demo-0" is wiped
And the condition QuorumLost is True with reason DataLost
And the faults end, and the cluster settles
Then 10 keys are written
`

func reportOfEachOutcome(t *testing.T, format string) (report, summary string) {
	t.Helper()
	_, report, summary = runText(t, scenarios.Options{Worlds: simworld.Provider{}, Format: format}, sparing+failing+unserved+unproven)
	return report, summary
}

func TestPrettyMarksEveryStepThatDidNotPass(t *testing.T) {
	report, summary := reportOfEachOutcome(t, "pretty")
	expectWords(t, report, "PASSED sparing", "\n  ~ When pod \"demo-7\" hangs (found no target)\n", "\n  - Then 10 keys are written (not run)\n",
		"\n    Given 2 ms pass\n  > Then the cluster becomes ready\n  - And 3 ms pass (not run)\n", "\n  - Given 4 ms pass (not run)\n")
	expectWords(t, summary, "1 step not run, 1 fault that found no target", "4 scenarios: 1 passed, 1 failed, 1 skipped, 1 inconclusive")
}

func TestProgressHasOneMarkForEachScenario(t *testing.T) {
	if _, report, _ := runText(t, scenarios.Options{Worlds: simworld.Provider{}, Format: "progress"}, unproven+passing+failing+unserved); report != ".F-?" {
		t.Errorf("got %q", report)
	}
}

func TestJUnitTellsTheFourOutcomesApart(t *testing.T) {
	report, _ := reportOfEachOutcome(t, "junit")
	var got struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
		Cases    []struct {
			Status   string `xml:"status,attr"`
			Children []struct {
				XMLName xml.Name
			} `xml:",any"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(report), &got); err != nil {
		t.Fatal(err)
	}
	const want = "{4 1 1 1 [{passed [{{ system-out}}]} {failed [{{ failure}} {{ system-out}}]} " +
		"{skipped [{{ skipped}} {{ system-out}}]} {inconclusive [{{ error}} {{ system-out}}]}]}"
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
	expectWords(t, report, "10 keys are written (not run)", "hangs (found no target)", "This was the second run", "holdfast-inconclusive-")
}

func TestCucumberPassesOnlyTheStepsThatDid(t *testing.T) {
	report, _ := reportOfEachOutcome(t, "cucumber")
	var features []struct {
		Elements []struct {
			Steps []struct{ Result struct{ Status string } }
		}
	}
	if err := json.Unmarshal([]byte(report), &features); err != nil {
		t.Fatal(err)
	}
	const want = "[{[{[passed passed passed skipped passed passed passed skipped]} {[passed failed skipped]} {[skipped skipped]} {[passed pending]}]}]"
	if got := strings.NewReplacer("{{", "", "}}", "").Replace(fmt.Sprint(features)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	expectWords(t, report, "The fault found no target", "This was the second run", "@needs-real-versions")
}

func TestCucumberNamesEachRowOfAnOutline(t *testing.T) {
	const outline = "Background:\n* 1 ms pass\n@a\nScenario Outline: Some time\n* <n> ms pass\n@b\nExamples: Short\n|n|\n|2|\n|3|\n"
	_, report, _ := runText(t, scenarios.Options{Worlds: simworld.Provider{}, Format: "cucumber"}, outline)
	expectWords(t, strings.Join(strings.Fields(report), " "), `"uri": "f.feature", "id": "f", "keyword": "Feature"`,
		`"id": "f;some-time;short;3", "keyword": "Scenario Outline", "name": "Some time", "description": "", "line": 11`,
		`"tags": [ { "name": "@a", "line": 4 }, { "name": "@b", "line": 7 } ]`, `"name": "1 ms pass", "line": 3`, `"name": "3 ms pass", "line": 6`)
}

func TestAReportThatCannotBeWrittenIsAnError(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, format := range scenarios.Formats() {
		results, err := scenarios.Run(t.Context(), scenarios.Options{
			Sources: []scenarios.Source{{Name: "f", Content: []byte("Feature: f\n" + unserved)}}, Worlds: simworld.Provider{}, Concurrency: 1, Format: format, Output: writer,
		})
		if len(results) != 1 || !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %d results and %v", format, len(results), err)
		}
	}
}
