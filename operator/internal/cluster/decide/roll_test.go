package decide

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func withMemory(spec *v1alpha1.EtcdClusterSpec, memory string) {
	spec.PodTemplate = &v1alpha1.PodTemplate{Spec: v1alpha1.PodSpec{
		Resources: &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(memory)}},
	}}
}

func TestNothingMovesForAnEqualValue(t *testing.T) {
	type spec = *v1alpha1.EtcdClusterSpec
	for name, c := range map[string]struct {
		edit  func(spec)
		moves bool
	}{
		"memory in bytes":   {func(s spec) { withMemory(s, "1073741824") }, false},
		"more memory":       {func(s spec) { withMemory(s, "1073741825") }, true},
		"a volume in bytes": {func(s spec) { s.Storage.VolumeSize = new(resource.MustParse("1073741824")) }, false},
		"options, reworded": {func(s spec) { s.EtcdOptions = []string{"--b=true", "--a=60m"} }, false},
		"options, changed":  {func(s spec) { s.EtcdOptions = []string{"--b", "--a=61m"} }, true},
		"the default user": {func(s spec) {
			s.PodTemplate.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(65532))}
		}, false},
		"another user": {func(s spec) {
			s.PodTemplate.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(1))}
		}, true},
		"a version with no v": {func(s spec) { s.Version = "3.6.1" }, false},
	} {
		f := settled(3, onClaims())
		withMemory(&f.Cluster.Spec, "1Gi")
		f.Cluster.Spec.EtcdOptions = []string{"--a=1h", "--b"}
		f.catchUp()
		for ordinal := range 3 {
			f.addPod(ordinal)
		}
		c.edit(&f.Cluster.Spec)
		if got := actions(f.decide()); (len(got) > 0) != c.moves {
			t.Errorf("with %s, the actions are %v", name, got)
		}
	}
}

func TestAPromotionGoesToTheLeader(t *testing.T) {
	f := settled(4, onClaims())
	f.leader, f.peers[3].Learner = 2, true
	f.stored.Plan.Assignments["demo-3"] = protocol.Assignment{Volume: nonce(3), ID: observed.FormatID(memberID(3)), Learner: true}
	for _, a := range actions(f.decide()) {
		if promote, ok := a.(action.Promote); ok && promote.Pod() == "demo-2" {
			return
		}
	}
	t.Errorf("the actions are %+v", actions(f.decide()))
}

func TestARolloutStopsAtAMemberThatTakesNoWrite(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.EtcdOptions = []string{"--max-request-bytes=10"}
	f.catchUp()
	f.addPod(2)
	f.probes[2].WriteFailure, f.probes[2].WriteRefused = "request is too large", true
	d := f.decide()
	expectActions(t, d)
	expectReason(t, d, v1alpha1.ConditionDegraded, reason.CannotWrite)

	f.Cluster.Spec.EtcdOptions = nil
	f.catchUp()
	if !render.RunsProcess(f.pod(0), f.stored.Applied.Process) || render.RunsProcess(f.pod(2), state.ProcessOf(f.Cluster.Spec)) {
		t.Fatal("the edit was not taken back")
	}
	expectActions(t, f.decide(), "delete Pod demo-2")
}

func TestAMoveIsNotReportedAsDoneWhileEtcdIsSlowToAnswer(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Storage.ChangePolicy, f.Cluster.Spec.Storage.StorageClassName = v1alpha1.ChangeReplace, new("other")
	f.catchUp()
	for ordinal := range f.probes {
		f.probes[ordinal] = observed.Probe{Running: true}
	}
	expectReason(t, f.decide(), v1alpha1.ConditionReady, reason.Ready)
	expectReason(t, f.decide(), v1alpha1.ConditionProgressing, reason.WaitingForMembers)
}

func TestAMoveDeletesNoClaimWhileADeletionIsBlocked(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Storage.ChangePolicy, f.Cluster.Spec.Storage.StorageClassName = v1alpha1.ChangeReplace, new("other")
	f.catchUp()
	f.peers = f.peers[:2]
	f.reports(2, protocol.Data, nonce(2))
	f.Cluster.DeletionTimestamp = new(metav1.NewTime(now))
	f.catchUp()
	d := f.decide()
	expectReason(t, d, v1alpha1.ConditionDeletionBlocked, reason.VolumesHoldData)
	for _, a := range actions(d) {
		if strings.HasPrefix(a.String(), "delete PersistentVolumeClaim") {
			t.Errorf("the operator would %s", a)
		}
	}
}

func TestAMemberThatExitsBecauseAMoveRemovedItGivesNoWarning(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Storage.ChangePolicy, f.Cluster.Spec.Storage.StorageClassName = v1alpha1.ChangeReplace, new("other")
	f.catchUp()
	f.peers = f.peers[:2]
	f.crashes(2, corev1.ContainerStateTerminated{ExitCode: 1})
	f.catchUp()
	d := f.decide()
	if degraded := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionDegraded); degraded.Status == metav1.ConditionTrue {
		t.Errorf("the cluster is degraded: %s", degraded.Message)
	}
	if got := d.Status.Members[2]; got.Reason != reason.Stopping {
		t.Errorf("the member is reported as %s: %s", got.Reason, got.Message)
	}
	f.probes[0], f.probes[1] = observed.Probe{Running: true}, observed.Probe{Running: true}
	if got := f.decide().Status.Members[2]; got.Reason != reason.Stopping {
		t.Errorf("while the others are slow to answer, the member is reported as %s: %s", got.Reason, got.Message)
	}
}
