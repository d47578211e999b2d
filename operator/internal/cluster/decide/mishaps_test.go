package decide

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/pods"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

func TestAMemberRolledBackToWhenItWasAloneDoesNotReplaceTheOthers(t *testing.T) {
	f := settled(3, onClaims())
	f.peers = f.peers[:1]
	f.reports(1, protocol.Data, nonce(1))
	f.reports(2, protocol.Data, nonce(2))
	expectActions(t, f.decide())
}

func TestNoClusterIsFoundedBesideRetainedClaims(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Storage, f.Cluster.Annotations, f.StatefulSet, f.Pods = nil, nil, nil, nil
	o := f.observe()
	o.ConfigMap = nil
	expectActions(t, Decide(o, settings))
	expectReason(t, Decide(o, settings), v1alpha1.ConditionReady, reason.StorageChangeRefused)
}

func TestAnEmptyMapInTheTemplateRestartsNothingWhileTheSpecIsBlocked(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.PodTemplate = &v1alpha1.PodTemplate{Metadata: v1alpha1.Metadata{Annotations: map[string]string{}}}
	expectActions(t, f.decide())
	f.Cluster.Spec.Storage.VolumeSize = new(resource.MustParse("512Mi"))
	expectActions(t, f.decide())
}

func TestAMoveCanBeTakenBackAfterEveryPodHasLeftItsData(t *testing.T) {
	f := settled(3, &v1alpha1.Storage{ChangePolicy: v1alpha1.ChangeReplace, Claim: v1alpha1.Claim{ClaimName: "a", AccessModes: corev1.ReadWriteMany}})
	f.Cluster.Spec.Storage.ClaimName = "b"
	f.catchUp()
	for ordinal := range 3 {
		f.addPod(ordinal)
		f.reports(ordinal, protocol.Blank, "new")
	}
	f.Cluster.Spec.Storage.ClaimName = "a"
	f.catchUp()
	expectActions(t, f.decide(), "delete Pod demo-0", "delete Pod demo-1", "delete Pod demo-2")
}

func TestABlankClaimOfACorrectedSpecDoesNotBlockTheFounding(t *testing.T) {
	f := settled(1, onClaims())
	stale := f.Claims[names.Claim(0)]
	f.Cluster.Spec.TLS = &v1alpha1.TLS{Enabled: new(false)}
	f.stored.Plan, f.stored.ClusterID, f.stored.Applied.Layout, f.Cluster.Annotations = protocol.Plan{Version: protocol.Version}, "", 1, nil
	f.addPod(0)
	f.Claims[stale.Name] = stale
	f.reports(0, protocol.Blank, "new")
	f.catchUp()
	expectActions(t, f.decide(), "delete PersistentVolumeClaim etcd-data-demo-0", "delete Pod demo-0")
}

func TestAdoptingAMinorityOfTheVolumesIsLostQuorum(t *testing.T) {
	f := settled(3, onClaims())
	f.stored.Plan.Assignments, f.stored.ClusterID, f.stored.Adopting = map[string]protocol.Assignment{"demo-0": {Volume: nonce(0)}}, "", true
	f.answers(0, observed.Probe{Running: true})
	f.reports(1, protocol.Blank, "new")
	f.reports(2, protocol.Blank, "new")
	expectReason(t, f.decide(), v1alpha1.ConditionQuorumLost, reason.DataLost)
}

func TestAMemberThatWasRemovedJustBeforeQuorumWasLostIsNoVoter(t *testing.T) {
	for _, removed := range []bool{true, false} {
		f := settled(3, onClaims())
		f.Cluster.Spec.Size = new(int32(1))
		f.catchUp()
		f.reports(0, protocol.Blank, "new")
		f.answers(1, observed.Probe{Running: true})
		f.answers(2, observed.Probe{Running: true})
		want := reason.MembersDown
		if removed {
			f.crashes(2, corev1.ContainerStateTerminated{})
			want = reason.DataLost
		}
		expectReason(t, f.decide(), v1alpha1.ConditionQuorumLost, want)
	}
}

func TestWakingWhileTheSpecIsBlockedReturnsToTheOldSize(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Storage.VolumeSize, f.Cluster.Spec.Size, f.Pods = new(resource.MustParse("512Mi")), new(int32(0)), nil
	delete(f.stored.Plan.Assignments, "demo-1")
	f.catchUp()
	f.Cluster.Spec.Size = new(int32(5))
	f.catchUp()
	if f.stored.Size != 3 {
		t.Errorf("woke to the size %d", f.stored.Size)
	}
}

func TestTheSummaryIsNotReadyWhileAChangeWaitsForEtcdToAnswer(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.Version = "v3.6.2"
	f.catchUp()
	f.peers = nil
	if status := f.decide().Status; status.Summary != reason.WaitingForMembers {
		t.Errorf("the summary is %s: %+v", status.Summary, status.Conditions)
	}
}

func TestAClusterDoesNotMatchItsSpecWhileItsFirstSecretsAreMade(t *testing.T) {
	f := settled(3, onClaims())
	f.Cluster.Spec.TLS, f.Secrets = &v1alpha1.TLS{}, map[string]*corev1.Secret{}
	for round := range 4 {
		d := f.decide()
		if d.Status.Summary == reason.Ready {
			t.Errorf("in round %d, the summary is Ready, and the encryption %s", round, d.Status.TLS.Encryption)
		}
		for _, a := range actions(d) {
			if secret, ok := written(a).(*corev1.Secret); ok {
				f.Secrets[secret.Name] = secret
			}
			f.carryOut(a)
		}
	}
}

func TestAPodThatMissedTheRefreshOfAPlanGetsItLater(t *testing.T) {
	f := settled(1, onClaims())
	f.pod(0).Annotations[pods.AnnotationPlanRevision] = "older"
	sent := actions(f.decide())
	if len(sent) != 1 || written(sent[0]).GetAnnotations()[pods.AnnotationPlanRevision] != f.stored.Plan.Revision("demo-0") {
		t.Fatalf("the actions are %v", sent)
	}
	f.pod(0).Annotations = written(sent[0]).GetAnnotations()
	if again := actions(f.decide()); len(again) > 0 {
		t.Errorf("then the actions are %v", again)
	}
}
