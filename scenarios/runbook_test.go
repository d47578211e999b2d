package scenarios_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"
)

func TestTheRunbookHasEveryReason(t *testing.T) {
	read := func(name string) []byte {
		content, err := os.ReadFile("../" + name)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	runbook := read("docs/runbook.md")
	reasons := regexp.MustCompile(`= "(\w+)"`).FindAllSubmatch(read("operator/internal/reason/reason.go"), -1)
	if len(reasons) == 0 {
		t.Error("the operator's source has no reasons")
	}
	for _, reason := range reasons {
		if !bytes.Contains(runbook, []byte("`"+string(reason[1])+"`")) {
			t.Errorf("the runbook lacks %s", reason[1])
		}
	}
}
