package scenarios_test

import (
	"strings"
	"testing"

	"github.com/holdfast-etcd/holdfast/scenarios"
	"github.com/holdfast-etcd/holdfast/scenarios/kubeworld"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
	"github.com/holdfast-etcd/holdfast/scenarios/world"
)

func TestOnlyBuiltInScenariosThatAWorldCanNeverRunAreLeftOut(t *testing.T) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	copied, err := scenarios.Read("../features")
	if err != nil {
		t.Fatal(err)
	}
	count := func(sources []scenarios.Source, tags string, worlds world.Provider) (int, string) {
		suite, err := scenarios.Compile(sources, tags)
		if err != nil {
			t.Fatal(err)
		}
		if worlds == nil {
			return len(suite.Scripts()), ""
		}
		suite, note := suite.For(worlds)
		return len(suite.Scripts()), note
	}
	all, _ := count(builtIn, "", nil)
	// The real cluster here has no flags set, so it also lacks needs that a flag could give it.
	for never, worlds := range map[string]world.Provider{
		"@needs-real-users,@needs-real-versions":                                                  simworld.Provider{},
		"@needs-staging,@needs-node-power,@needs-failing-writes,@needs-network,@needs-slow-start": &kubeworld.Provider{},
	} {
		tagged, _ := count(builtIn, never, nil)
		if kept, note := count(builtIn, "", worlds); tagged == 0 || kept != all-tagged || !strings.Contains(note, strings.Split(never, ",")[0]) {
			t.Errorf("%T keeps %d of %d, of which %d are %s:\n%s", worlds, kept, all, tagged, never, note)
		}
		if kept, note := count(copied, "", worlds); kept != all || note != "" {
			t.Errorf("%T keeps %d of the %d in a user's files:\n%s", worlds, kept, all, note)
		}
	}
}
