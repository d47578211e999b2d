package decide

import (
	"maps"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// unfounded is a new cluster in plain text, whose pods all report blank volumes.
func unfounded(size int) *fixture {
	f := retained(make([]string, size)...)
	for ordinal := range size {
		f.reports(ordinal, protocol.Blank, nonce(ordinal))
	}
	return f
}

// authorizations returns the kind of each authorization in the plan, by member.
func (f *fixture) authorizations() map[string]protocol.AuthorizationKind {
	kinds := map[string]protocol.AuthorizationKind{}
	for name, a := range f.stored.Plan.Assignments {
		if a.Authorization != nil {
			kinds[name] = a.Authorization.Kind
		}
	}
	return kinds
}

func expectAuthorized(t *testing.T, f *fixture, kind protocol.AuthorizationKind, members ...string) {
	t.Helper()
	f.catchUp()
	want := map[string]protocol.AuthorizationKind{}
	for _, name := range members {
		want[name] = kind
	}
	if got := f.authorizations(); !maps.Equal(got, want) {
		t.Fatalf("the plan authorizes %v, want %v", got, want)
	}
}

// etcdChanges returns the calls to etcd that a decision asks for.
func etcdChanges(d Decision) (changes []string) {
	for _, a := range actions(d) {
		if _, ok := a.(action.Change); ok {
			changes = append(changes, a.String())
		}
	}
	return changes
}

func TestAClusterIsFoundedOnlyWhenEveryVolumeIsKnownToBeBlank(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*fixture)
		founded bool
	}{
		"all are blank":            {func(*fixture) {}, true},
		"one is silent":            {func(f *fixture) { f.answers(2, observed.Probe{}) }, false},
		"one is locked":            {func(f *fixture) { f.reports(2, protocol.Locked, "") }, false},
		"one holds another's data": {func(f *fixture) { f.reports(2, protocol.Foreign, "other") }, false},
		"a claim has no finalizer": {func(f *fixture) { f.Claims[names.Claim(2)].Finalizers = nil }, false},
		"TLS has no certificates":  {func(f *fixture) { f.Cluster.Spec.TLS = nil }, false},
		"the manifest has a history": {func(f *fixture) {
			f.Cluster.Annotations = map[string]string{v1alpha1.AnnotationHistory: "earlier"}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := unfounded(3)
			if c.change(f); !c.founded {
				expectAuthorized(t, f, protocol.Found)
				return
			}
			expectAuthorized(t, f, protocol.Found, "demo-0", "demo-1", "demo-2")
			if got := f.stored.Plan.Assignments["demo-1"]; got.Volume != nonce(1) || strings.Count(got.Authorization.InitialCluster, "=") != 3 {
				t.Errorf("demo-1 has the assignment %+v", got)
			}
		})
	}
}

// expectJoin takes a member with a blank volume from its addition as a learner to its promotion.
func expectJoin(t *testing.T, f *fixture, ordinal int) {
	t.Helper()
	name := names.Pod(ordinal)
	expectChanges := func(want ...string) {
		t.Helper()
		if f.catchUp(); !slices.Equal(etcdChanges(f.decide()), want) {
			t.Fatalf("the changes are %q, want %q", etcdChanges(f.decide()), want)
		}
	}
	f.addPod(ordinal)
	healthy := f.probes[ordinal]
	f.reports(ordinal, protocol.Blank, "new")
	expectChanges("add " + name + " as a learner")
	f.peers = append(f.peers, observed.Peer{ID: memberID(ordinal), URL: names.PeerURL("http", name, settings.Domain), Learner: true})
	expectChanges()
	expectAuthorized(t, f, protocol.Join, name)
	f.probes[ordinal] = healthy
	expectChanges("promote " + name)
	expectAuthorized(t, f, protocol.Join)
}

func TestANewMemberJoinsAsALearnerAndIsPromoted(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Size = new(int32(4))
	expectJoin(t, f, 3)
}

func TestEachKindOfRepairRemovesTheMemberAndLetsItJoinAgain(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*fixture)
		// first is what must be done before the member is removed.
		first []string
		// setAside is the volume whose data must be set aside once the member is out, and then what must be deleted.
		setAside string
		then     []string
	}{
		"blank":   {fault: func(f *fixture) { f.reports(2, protocol.Blank, "new") }},
		"damaged": {fault: func(f *fixture) { f.reports(2, protocol.Damaged, nonce(2)) }, setAside: nonce(2)},
		"swapped": {fault: func(f *fixture) { f.reports(2, protocol.Foreign, "other") }, setAside: "other"},
		"rolled back": {fault: func(f *fixture) {
			f.crashes(2, corev1.ContainerStateTerminated{ExitCode: 2, Message: "tocommit(9) is out of range"})
		}, then: []string{"delete Pod demo-2"}},
		"on request": {fault: func(f *fixture) {
			f.answers(2, observed.Probe{})
			f.pod(2).Spec.NodeName, f.Cluster.Annotations[protocol.AnnotationReplace] = "gone", "demo-2/claim-2"
		}, first: []string{"update ConfigMap demo-plan"}, then: []string{"delete PersistentVolumeClaim etcd-data-demo-2", "delete Pod demo-2"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(3, onClaims())
			c.fault(f)
			expectActions(t, f.decide(), append(c.first, "remove member demo-2")...)
			f.peers = f.peers[:2]
			var deletions []string
			for _, a := range actions(f.decide()) {
				if _, ok := a.(action.Delete); ok {
					deletions = append(deletions, a.String())
				}
			}
			if f.catchUp(); f.stored.Plan.SetAside["demo-2"] != c.setAside || !slices.Equal(deletions, c.then) {
				t.Errorf("the plan sets %v aside, and the deletions are %q", f.stored.Plan.SetAside, deletions)
			}
			delete(f.Cluster.Annotations, protocol.AnnotationReplace)
			expectJoin(t, f, 2)
		})
	}
}

func TestARecoveryStopsTheMembersAndBeginsANewHistoryFromTheNamedVolume(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Annotations[protocol.AnnotationRecover] = protocol.RecoverInspect
	if f.catchUp(); f.stored.Plan.KeepStopped {
		t.Fatal("a cluster that has quorum was stopped")
	}
	f.answers(0, observed.Probe{Running: true})
	f.reports(1, protocol.Blank, "new")
	f.reports(2, protocol.Blank, "new")
	expectActions(t, f.decide(), writePlan, "delete Pod demo-0")
	f.catchUp()
	f.reports(0, protocol.Data, nonce(0))
	f.probes[0].Report.Log = &protocol.Log{Term: 2, Index: 9}

	f.Cluster.Annotations[protocol.AnnotationRecover] = "demo-0/another-volume"
	expectAuthorized(t, f, protocol.Recover)
	f.Cluster.Annotations[protocol.AnnotationRecover] = "demo-0/" + nonce(0)
	expectAuthorized(t, f, protocol.Recover, "demo-0")
	if plan := f.stored.Plan; plan.Token == token || plan.KeepStopped || len(plan.Assignments) != 1 {
		t.Errorf("the plan is %+v", plan)
	}
}

func TestARestoreBeginsOnlyWithAVerifiedSnapshotThatFits(t *testing.T) {
	for name, c := range map[string]struct {
		offered  *protocol.Snapshot
		restored []string
	}{
		"verified":         {&protocol.Snapshot{SHA256: "sum", DataVersion: "3.6.0"}, []string{"demo-0"}},
		"not verified yet": {nil, nil},
		"too new":          {&protocol.Snapshot{SHA256: "sum", DataVersion: "3.7.0"}, nil},
		"too large":        {&protocol.Snapshot{SHA256: "sum", Size: 1 << 30}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := unfounded(3)
			f.Cluster.Spec.Restore, f.probes[0].Report.Key = &v1alpha1.Restore{ClaimName: "backups", Path: "a.db"}, "agent's key"
			expectAuthorized(t, f, protocol.Restore)
			asked := actions(f.decide())
			serving := written(asked[len(asked)-1]).(*batchv1.Job)
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "serving"}, Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.0.0.9"}}
			f.Jobs = job.Statuses{serving.Name: {Job: serving, Pod: pod}}
			f.Offers = map[types.UID]protocol.Offer{pod.UID: {Key: "Job's key", Client: "agent's key", Snapshot: c.offered}}
			if expectAuthorized(t, f, protocol.Restore, c.restored...); c.restored == nil {
				return
			}
			want := protocol.Source{Address: "10.0.0.9:2380", Key: "Job's key", SHA256: "sum"}
			if got := f.stored.Plan.Assignments["demo-0"].Authorization.Source; *got != want {
				t.Errorf("the source is %+v", got)
			}
		})
	}
}
