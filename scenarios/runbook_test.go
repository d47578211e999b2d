package scenarios_test

import (
	"bytes"
	"os"
	"regexp"
	"testing"
)

func TestTheRunbookHasEveryConditionAndReason(t *testing.T) {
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
	conditions := regexp.MustCompile(`Condition\w+ += "(\w+)"`).FindAllSubmatch(read("operator/api/v1alpha1/status.go"), -1)
	if len(conditions) == 0 {
		t.Error("the API's source has no conditions")
	}
	for _, condition := range conditions {
		if name := string(condition[1]); !bytes.Contains(runbook, []byte("\n## "+name+"\n")) && !bytes.Contains(runbook, []byte("`"+name+"`")) {
			t.Errorf("the runbook lacks the condition %s", name)
		}
	}
	for _, reason := range reasons {
		if !bytes.Contains(runbook, []byte("`"+string(reason[1])+"`")) {
			t.Errorf("the runbook lacks %s", reason[1])
		}
	}
}
