package decide

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

// The command line can ask for another seed, or more checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20260101", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// disturbed is a cluster with some edits of its spec, and some faults that are consistent with one another.
func disturbed(t *rapid.T) *fixture {
	storage := rapid.SampledFrom([]*v1alpha1.Storage{
		nil, onClaims(), onClaims(), {Claim: v1alpha1.Claim{ClaimName: "nfs", AccessModes: corev1.ReadWriteMany}},
	}).Draw(t, "storage")
	size := rapid.IntRange(1, 5).Draw(t, "size")
	f := settled(size, storage)
	f.leader = rapid.IntRange(0, size-1).Draw(t, "leader")
	for range rapid.IntRange(0, 3).Draw(t, "edits") {
		edit(t, f)
	}
	// A pod beyond the members: one that is to join, or has left.
	if rapid.Bool().Draw(t, "spare") {
		f.addPod(size)
		f.reports(size, rapid.SampledFrom([]protocol.VolumeState{protocol.Blank, protocol.Data, protocol.Foreign}).Draw(t, "spare's volume"), nonce(size))
		if rapid.Bool().Draw(t, "spare has gone") {
			delete(f.Pods, names.Pod(size))
		}
	}
	if rapid.Bool().Draw(t, "edits were accepted before the faults") {
		f.catchUp()
		for ordinal := range rapid.IntRange(0, size).Draw(t, "pods that are up to date") {
			f.addPod(ordinal)
		}
	}
	for ordinal := range size {
		fault(t, f, ordinal)
	}
	if len(f.healthy()) <= size/2 {
		for _, ordinal := range f.healthy() {
			f.answers(ordinal, observed.Probe{Running: true})
		}
	}
	if rapid.Bool().Draw(t, "edits were accepted after the faults") {
		f.catchUp()
		f.Cluster.Status = f.decide().Status
	}
	return f
}

func edit(t *rapid.T, f *fixture) {
	spec := &f.Cluster.Spec
	switch kind := rapid.IntRange(0, 8).Draw(t, "edit"); {
	case kind == 1:
		spec.Size = new(rapid.Int32Range(0, 6).Draw(t, "new size"))
	case kind <= 2:
		spec.Version = rapid.SampledFrom([]string{"v3.6.2", "v3.7.0", "v3.5.9"}).Draw(t, "version")
	case kind == 3:
		spec.Storage = onClaims()
		spec.Storage.StorageClassName, spec.Storage.ChangePolicy = new("other"), rapid.SampledFrom([]v1alpha1.ChangePolicy{"InPlace", "Replace"}).Draw(t, "changePolicy")
	case kind == 4:
		f.Cluster.DeletionTimestamp = &metav1.Time{Time: now}
	case kind == 5:
		f.Cluster.Annotations[protocol.AnnotationReplace] = "demo-0/" + string(f.pod(0).UID)
	case spec.Storage == nil:
	case kind == 6:
		spec.Storage.VolumeSize = new(resource.MustParse(rapid.SampledFrom([]string{"512Mi", "2Gi"}).Draw(t, "volumeSize")))
	case kind == 7:
		spec.Storage.WhenScaled = v1alpha1.ScaleDelete
	default:
		spec.Storage.DeletionPolicy = rapid.SampledFrom([]v1alpha1.DeletionPolicy{"Retain", "Delete"}).Draw(t, "deletionPolicy")
	}
}

func fault(t *rapid.T, f *fixture, ordinal int) {
	if rapid.Bool().Draw(t, "sound") {
		return
	}
	switch rapid.IntRange(1, 12).Draw(t, "fault") {
	case 1:
		f.reports(ordinal, protocol.Blank, "new")
	case 2:
		f.reports(ordinal, protocol.Damaged, nonce(ordinal))
	case 3:
		f.reports(ordinal, protocol.Locked, "")
	case 4:
		f.answers(ordinal, observed.Probe{})
	case 5:
		f.answers(ordinal, observed.Probe{Running: true})
	case 6:
		f.crashes(ordinal, corev1.ContainerStateTerminated{ExitCode: 1})
	case 7:
		f.answers(ordinal, observed.Probe{})
		f.pod(ordinal).Spec.NodeName = "gone"
	case 8:
		f.answers(ordinal, observed.Probe{})
		f.pod(ordinal).DeletionTimestamp = &metav1.Time{Time: now}
	case 9:
		f.answers(ordinal, observed.Probe{})
		delete(f.Pods, names.Pod(ordinal))
	}
}

// healthy are the ordinals of the voters that serve.
func (f *fixture) healthy() []int {
	var ordinals []int
	for ordinal := range f.peers {
		if f.probes[ordinal].Healthy {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}

func ordinalOf(name string) int { return int(name[len(name)-1] - '0') }

func TestNoActionBreaksAPromise(t *testing.T) {
	seen := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		f := disturbed(t)
		o := f.observe()
		before := o.Cluster.DeepCopy()
		d := Decide(o, settings)
		if again := Decide(o, settings); !equality.Semantic.DeepEqual(before, o.Cluster) || !equality.Semantic.DeepEqual(d.Status, again.Status) {
			t.Fatal("the decision has changed its observation")
		}
		j := judge{T: t, fixture: f, voters: len(f.peers), up: f.healthy(), seen: seen}
		for _, a := range actions(d) {
			j.action(a)
		}
		if j.changes > 1 {
			t.Fatalf("Quorum: %d changes at once in %v", j.changes, actions(d))
		}
		if meta.IsStatusConditionTrue(d.Status.Conditions, v1alpha1.ConditionReady) && len(f.healthy()) == 0 {
			t.Fatal("One history: a cluster that does not serve is Ready")
		}
		for _, c := range d.Status.Conditions {
			if (c.Status == metav1.ConditionTrue) != (c.Type == v1alpha1.ConditionReady) && c.Message == "" {
				t.Fatalf("Convergence: %s has no message", c.Type)
			}
		}
	})
	if want := []string{"claim deleted", "member removed", "pod deleted", "set aside"}; !t.Failed() && !slices.Equal(slices.Sorted(maps.Keys(seen)), want) {
		t.Errorf("the generated cases reached only %v of %v", seen, want)
	}
}

// judge holds actions to the promises, from the fixture's own knowledge of the cluster.
type judge struct {
	*rapid.T
	*fixture
	voters, changes int
	up              []int
	seen            map[string]bool
}

func (j *judge) without(ordinal int) int {
	return len(slices.DeleteFunc(slices.Clone(j.up), func(o int) bool { return o == ordinal }))
}

func (j *judge) action(a action.Action) {
	deleting := j.Cluster.DeletionTimestamp != nil
	if _, ok := a.(action.Change); ok {
		j.changes++
		if len(j.up) == 0 {
			j.Fatalf("Quorum: %s without a quorum", a)
		}
	}
	switch a := a.(type) {
	case action.RemoveMember:
		j.seen["member removed"] = true
		if j.without(ordinalOf(a.Member)) <= (j.voters-1)/2 {
			j.Fatalf("Quorum: %s leaves no quorum", a)
		}
	case action.Create:
		if deleting {
			j.Fatalf("%s while the cluster is being deleted", a)
		}
		j.written(a.Object)
	case action.Update:
		j.written(a.Object)
	case action.Delete:
		switch o := a.Object.(type) {
		case *corev1.Pod:
			j.podDeleted(o, deleting)
		case *corev1.PersistentVolumeClaim:
			j.claimDeleted(o, deleting)
		case *corev1.PersistentVolume:
			j.Fatalf("Consent: %s", a)
		}
	}
}

func (j *judge) written(o metav1.Object) {
	switch o := o.(type) {
	case *corev1.ConfigMap:
		stored, _ := state.Read(o)
		next := stored.Plan
		if next.Token != token {
			j.Fatalf("One history: the token has become %q", next.Token)
		}
		for name, assignment := range next.Assignments {
			if old, ok := j.stored.Plan.Assignments[name]; ok && old.ID == assignment.ID && old.Volume != assignment.Volume || assignment.Authorization != nil {
				j.Fatalf("One history: %s is given the assignment %+v", name, assignment)
			}
		}
		for name := range next.SetAside {
			j.seen["set aside"] = true
			if ordinalOf(name) < j.voters || len(j.up) == 0 {
				j.Fatalf("Consent: the data of %s is set aside while it is a member, or without a quorum", name)
			}
		}
	case *appsv1.StatefulSet:
		if replicas := int(*o.Spec.Replicas); replicas < j.voters && (*j.Cluster.Spec.Size != 0 || j.stored.Applied.Storage.Mode() == v1alpha1.StorageTemporary) {
			j.Fatalf("Quorum: %d replicas for %d voters", replicas, j.voters)
		}
	}
}

func (j *judge) podDeleted(pod *corev1.Pod, deleting bool) {
	j.seen["pod deleted"] = true
	ordinal := ordinalOf(pod.Name)
	if deleting {
		if policy := j.Cluster.Spec.Storage; len(j.Claims) > 0 && (policy == nil || policy.DeletionPolicy == "") {
			j.Fatalf("Quorum: %s is stopped while the deletion is blocked", pod.Name)
		}
		return
	}
	if ordinal >= j.voters {
		return
	}
	if report := j.probes[ordinal].Report; render.Temporary(pod) && (report == nil || report.State != protocol.Blank) {
		j.Fatalf("Durable: %s is deleted with a voter's data", pod.Name)
	}
	if slices.Contains(j.up, ordinal) {
		j.changes++
		said := meta.FindStatusCondition(j.Cluster.Status.Conditions, v1alpha1.ConditionProgressing).Reason == reason.RestartCausesOutage
		if j.without(ordinal) <= j.voters/2 && (j.voters >= 3 || !said) {
			j.Fatalf("Quorum: %s is stopped, and quorum needs it", pod.Name)
		}
	}
}

func (j *judge) claimDeleted(claim *corev1.PersistentVolumeClaim, deleting bool) {
	j.seen["claim deleted"] = true
	policies := j.Cluster.Spec.Storage
	consented := policies != nil && policies.DeletionPolicy == v1alpha1.DeletionDelete
	if !deleting {
		spare := ordinalOf(claim.Name) >= j.voters && len(j.up) > j.voters/2
		consented = spare && policies != nil && (policies.WhenScaled == v1alpha1.ScaleDelete || policies.ChangePolicy == v1alpha1.ChangeReplace)
	}
	if !consented {
		j.Fatalf("Consent: claim %s is deleted", claim.Name)
	}
}
