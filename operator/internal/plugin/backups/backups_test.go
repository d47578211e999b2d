package backups

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/internal/plugin/session"
)

func TestBadInputIsRefusedBeforeKubernetesIsAsked(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes.db")
	if err := os.WriteFile(file, []byte("no snapshot"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"is not a sound snapshot": {"upload", file, "--claim=c", "--create=1Gi"},
		"is not a file":           {"upload", filepath.Dir(file), "--claim=c"},
		"leaves the volume":       {"upload", file, "--claim=c", "--path=../a.db"},
		"exists already":          {"download", "--claim=c", "--path=a.db", file},
		"name one snapshot":       {"download", "--claim=c", file},
	} {
		// The session has no client, so any request would panic.
		cmd := Command(&session.Session{Out: io.Discard, ErrOut: io.Discard})
		cmd.SetArgs(args)
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		if err := cmd.ExecuteContext(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", args, err, want)
		}
	}
}
