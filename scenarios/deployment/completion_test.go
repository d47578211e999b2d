package deployment

import (
	"io"
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/operator/plugin"
)

func TestThePluginCompletesCommandsAndNames(t *testing.T) {
	s := newSite(t, testSpeed, "red", "blue")
	s.installManifests()
	s.runManager(usualNamespace)
	s.createCluster("red", "demo", 1)
	s.awaitSettled("red")
	for line, want := range map[string]string{
		"stat":                   "status",
		"status -n red d":        "demo",
		"recover -n red ":        "demo",
		"backup create -n red d": "demo",
		"replace -n red d":       "demo-0",
		"status -n red x":        ":4",
		"status -n blue ":        ":4",
		"status -n red demo ":    ":4",
	} {
		var out strings.Builder
		args := []string{"__completeNoDesc", "--kubeconfig=" + s.kubeconfig(), "--cache-dir=" + t.TempDir()}
		s.must(plugin.Run(t.Context(), append(args, strings.Split(line, " ")...), nil, &out, io.Discard))
		if first, _, _ := strings.Cut(out.String(), "\n"); first != want {
			t.Errorf("%q is completed with %q, want %s", line, &out, want)
		}
	}
}
