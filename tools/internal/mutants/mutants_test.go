package mutants

import (
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/tools/internal/shell"
)

func TestEveryMutantStillApplies(t *testing.T) {
	root, err := shell.Root()
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range All() {
		if _, err := m.Apply(root); err != nil {
			t.Error(err)
		}
	}
	for _, old := range []string{"no such text", "func "} {
		m := Mutant{Name: "stale", Edits: []Edit{edit("decide/roll.go", old, "")}}
		if _, err := m.Apply(root); err == nil || !strings.Contains(err.Error(), "stale no longer applies") {
			t.Errorf("replacing %q gives %v", old, err)
		}
	}
}
