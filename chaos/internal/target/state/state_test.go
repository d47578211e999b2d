package state_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
	"github.com/holdfast-etcd/holdfast/sim"
)

// run feeds a tracker the changes of one made-up run.
type run struct {
	*testing.T
	*state.Tracker
	stored map[string]sim.Object
	files  map[string]string
}

func newRun(t *testing.T, rules ...state.Rule) *run {
	return &run{T: t, Tracker: state.NewTracker(rules), stored: map[string]sim.Object{}}
}

// put creates or replaces an object. The rest of its YAML begins inside its metadata.
func (r *run) put(kind, name, rest string) state.Entry {
	r.Helper()
	version := map[string]string{"Store": "example.com/v1", "Lease": "coordination.k8s.io/v1"}[kind]
	if version == "" {
		version = "v1"
	}
	objects, err := sim.ParseManifests(fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  %s\n", version, kind, name, rest))
	require.NoError(r, err)
	var obj sim.Object = objects[0]
	if typed, err := scheme.Scheme.New(objects[0].GroupVersionKind()); err == nil {
		require.NoError(r, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, typed))
		obj = typed.(sim.Object)
	}
	old := r.stored[kind+name]
	if obj.SetUID(uuid.NewUUID()); old != nil {
		obj.SetUID(old.GetUID())
	}
	r.stored[kind+name] = obj
	e, _ := r.Follow(sim.Change{Old: old, New: obj}, state.Operator)
	return e
}

func (r *run) remove(author state.Author, kind, name string) state.Entry {
	e, _ := r.Follow(sim.Change{Old: r.stored[kind+name]}, author)
	delete(r.stored, kind+name)
	return e
}

func (r *run) recreate(author state.Author, kind string) {
	r.remove(author, kind, "a")
	r.put(kind, "a", "")
}

func (r *run) snapshot() state.Snapshot {
	return r.Snapshot(func(sim.Object) map[string]string { return r.files })
}

// compare plays two clean runs, numbered 0 and 1, and a faulted one, numbered 2. It returns the titles of the differences.
func compare(t *testing.T, play func(r *run, n int), rules ...state.Rule) string {
	var snapshots state.Reference
	for n := range 3 {
		r := newRun(t, rules...)
		play(r, n)
		snapshots = append(snapshots, r.snapshot())
	}
	var titles []string
	for _, d := range snapshots[:2].Compare(snapshots[2]) {
		title, _, _ := strings.Cut(d.Title(), " in ")
		titles = append(titles, title)
	}
	return strings.Join(titles, "; ")
}

func TestWhatIsComparedOfAnObject(t *testing.T) {
	const different = " a is different"
	for name, c := range map[string]struct {
		kind string
		runs [3]string
		want string
	}{
		"a value":                      {"Store", [3]string{"\nspec: {a: 1}", "\nspec: {a: 1}", "\nspec: {a: 2}"}, "Store" + different},
		"a field more":                 {"Store", [3]string{"", "", "labels: {a: b}"}, "Store" + different},
		"a field less":                 {"Store", [3]string{"finalizers: [a]", "finalizers: [a]", ""}, "Store" + different},
		"a random value":               {"Store", [3]string{"\nspec: {a: 1}", "\nspec: {a: 2}", "\nspec: {a: 3}"}, ""},
		"a value beside a random one":  {"Store", [3]string{"\nspec: {a: 1, b: 1}", "\nspec: {a: 2, b: 1}", "\nspec: {a: 3, b: 2}"}, "Store" + different},
		"a random key":                 {"Store", [3]string{"labels: {a: b}", "labels: {c: b}", "labels: {d: b}"}, ""},
		"a time":                       {"Store", [3]string{"", "", "\nstatus: {at: '2026-01-02T03:04:05Z'}"}, ""},
		"an address":                   {"Store", [3]string{"\nspec: {a: 'x://10.0.0.1'}", "\nspec: {a: 'x://10.0.0.1'}", "\nspec: {a: 'x://10.0.0.2'}"}, ""},
		"the order of conditions":      {"Store", [3]string{"\nstatus: {c: [{type: A}, {type: B}]}", "\nstatus: {c: [{type: A}, {type: B}]}", "\nstatus: {c: [{type: B, message: m}, {type: A}]}"}, ""},
		"a condition":                  {"Store", [3]string{"\nstatus: {c: [{type: A, s: a}]}", "\nstatus: {c: [{type: A, s: a}]}", "\nstatus: {c: [{type: A, s: b}]}"}, "Store" + different},
		"a later generation":           {"Store", [3]string{"generation: 1\nstatus: {observedGeneration: 1}", "generation: 1\nstatus: {observedGeneration: 1}", "generation: 2\nstatus: {observedGeneration: 2}"}, ""},
		"a generation that is not met": {"Store", [3]string{"generation: 1\nstatus: {observedGeneration: 1}", "generation: 1\nstatus: {observedGeneration: 1}", "generation: 2\nstatus: {observedGeneration: 1}"}, "Store" + different},
		"a pod's restarts":             {"Pod", [3]string{"", "", "\nstatus: {containerStatuses: [{name: c, restartCount: 2}]}"}, ""},
		"a pod's phase":                {"Pod", [3]string{"\nstatus: {phase: Running}", "\nstatus: {phase: Running}", "\nstatus: {phase: Pending}"}, "Pod" + different},
		"a Lease":                      {"Lease", [3]string{"", "", "labels: {a: b}"}, ""},
		"a deletion":                   {"Store", [3]string{"", "", "deletionTimestamp: '2026-01-02T03:04:05Z'"}, "The deletion of Store a never ends"},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, compare(t, func(r *run, n int) { r.put(c.kind, "a", c.runs[n]) }))
		})
	}
}

func TestWhichObjectsThereMustBe(t *testing.T) {
	for _, c := range []struct {
		runs [3]string
		want string
	}{
		{[3]string{"a b", "a b", "a"}, "Pod b is missing"},
		{[3]string{"a", "a", "a b"}, "Pod b is left over"},
		{[3]string{"a", "b", "c"}, ""},
		{[3]string{"a", "b", "c d"}, "Pod * is left over"},
		{[3]string{"x a", "x b", "c d"}, "Pod x is missing"},
		{[3]string{"p-bbbbb", "p-ccccc", "p-ddddd"}, ""},
		{[3]string{"p-bbbbb", "p-ccccc", "p-ddddd p-fffff"}, "Pod p-* is left over"},
	} {
		require.Equal(t, c.want, compare(t, func(r *run, n int) {
			for name := range strings.FieldsSeq(c.runs[n]) {
				r.put("Pod", name, "generateName: p-")
			}
		}), c.runs)
	}
}

func TestWhichDeletionsCount(t *testing.T) {
	for _, c := range []struct {
		kind   string
		author state.Author
		counts bool
	}{
		{"PersistentVolumeClaim", state.Kubernetes, true}, {"PersistentVolume", state.Kubernetes, true}, {"Secret", state.Kubernetes, true},
		{"Service", state.Operator, true}, {"Service", state.Kubernetes, false}, {"Pod", state.Operator, false},
	} {
		got := compare(t, func(r *run, n int) {
			r.put(c.kind, "a", "")
			if r.recreate(c.author, c.kind); n == 2 {
				r.recreate(c.author, c.kind)
			}
		})
		require.Equal(t, map[bool]string{true: c.kind + " a was deleted"}[c.counts], got, c)
	}
}

func TestOnlyAnObjectThatAStaleViewHasMadeMayGoAgain(t *testing.T) {
	require.Equal(t, "Secret a was deleted", compare(t, func(r *run, n int) {
		if r.put("Secret", "a", ""); n == 2 {
			r.Spare = true
			r.put("PersistentVolumeClaim", "b", "")
			r.remove(state.Operator, "PersistentVolumeClaim", "b")
			r.recreate(state.Operator, "Secret")
		}
	}))
}

func TestDataThatIsGone(t *testing.T) {
	for want, last := range map[string]map[string]string{"": {"f": "1", "g": "2"}, "Data is gone from PersistentVolumeClaim a": {}} {
		require.Equal(t, want, compare(t, func(r *run, n int) {
			r.put("PersistentVolumeClaim", "a", "")
			r.files = []map[string]string{{"f": "1"}, {"f": "1"}, last}[n]
		}))
	}
}

func TestRulesLeaveOutOnlyWhatTheyName(t *testing.T) {
	play := func(r *run, n int) {
		r.put("Store", "a", fmt.Sprintf("\nstatus: {tries: {count: %d}}", n/2))
		r.put("Store", "b", fmt.Sprintf("\nstatus: {tries: {count: %d}, ok: %[1]d}", n/2))
	}
	require.Equal(t, "Store b is different", compare(t, play, state.Rule{Kind: "*", Field: "status.tries"}))
	require.Equal(t, "Store a is different", compare(t, play, state.Rule{Kind: "Store", Name: "b*"}))
	require.Equal(t, "Store a is different; Store b is different", compare(t, play, state.Rule{Kind: "Stor"}))
}

func TestASecretsValuesAreInNoEntry(t *testing.T) {
	r := newRun(t)
	r.put("Secret", "a", "\ndata: {key: b25l}")
	e := r.put("Secret", "a", "\ndata: {key: dHdv}")
	require.Len(t, e.Fields, 1)
	require.Regexp(t, `^\{data.key sha256:\w{12} sha256:\w{12}\}$`, fmt.Sprint(e.Fields[0]))
}

func TestHowWritesAreNamed(t *testing.T) {
	r := newRun(t)
	const terminating = "namespace: n1\n  deletionTimestamp: '2026-01-02T03:04:05Z'"
	require.Equal(t, "create Store n1/a", r.put("Store", "a", "namespace: n1").Write())
	require.True(t, r.put("Store", "a", "namespace: n1\n  resourceVersion: '2'").Idle())
	require.Equal(t, "update the status of Store n1/a", r.put("Store", "a", "namespace: n1\nstatus: {a: 1}").Write())
	require.Equal(t, "update Store *", r.put("Store", "a", "namespace: n1\nspec: {a: 1}").AnyWrite())
	require.Equal(t, "delete Store n1/a", r.put("Store", "a", terminating).Write())
	require.Equal(t, "finalize Store n1/a", r.remove(state.Operator, "Store", "a").Write())
}
