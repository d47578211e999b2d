package steps

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// story is a made-up history, to show that the checks can fail.
type story struct {
	witness
	cluster v1alpha1.EtcdCluster
	pods    []*corev1.Pod
	claim   *corev1.PersistentVolumeClaim
}

func newStory(voters int32) *story {
	s := &story{witness: witness{ours: map[types.UID]bool{}, overlaps: &overlaps{}}}
	s.cluster.UID, s.cluster.Spec.Size, s.cluster.Spec.Storage, s.cluster.Status.ClusterID = "cluster", &voters, &v1alpha1.Storage{}, "c1"
	s.claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "claim", UID: "claim"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "v"}}
	for i := range voters {
		name := fmt.Sprint("demo-", i)
		s.cluster.Status.Members = append(s.cluster.Status.Members, v1alpha1.MemberStatus{Name: name, ID: name, Ready: true})
		s.pods = append(s.pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Status: corev1.PodStatus{
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
		}})
		s.add(s.pods[i], false)
	}
	s.add(s.claim, false)
	s.add(&s.cluster, false)
	return s
}

func (s *story) add(o client.Object, gone bool) {
	o = o.DeepCopyObject().(client.Object)
	o.SetResourceVersion(strconv.Itoa(len(s.log) + 1))
	s.log = append(s.log, change{o, gone, time.Now()})
}

func (s *story) stopBesideLearner(promoted bool) {
	members := s.cluster.Status.Members
	members[2].Learner, members[2].Ready = true, false
	s.add(&s.cluster, false)
	s.add(s.pods[0], true)
	members[2].Learner, members[0].Ready = !promoted, false
	s.add(&s.cluster, false)
}

// withdrawPause sets the size to 0 and back before any member has stopped, and has status call the cluster ready.
func (s *story) withdrawPause(twoOperators bool) {
	from := strconv.Itoa(len(s.log))
	s.resize(0)
	s.resize(3)
	s.reportReady()
	if twoOperators {
		*s.overlaps = overlaps{{from, strconv.Itoa(len(s.log))}}
	}
}

func (s *story) resize(size int32) {
	s.cluster.Spec.Size = &size
	s.cluster.Generation++
	s.add(&s.cluster, false)
}

func (s *story) reportReady() {
	s.cluster.Status.ObservedGeneration = s.cluster.Generation
	s.cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	s.add(&s.cluster, false)
}

func (s *story) stopAll() {
	for _, pod := range s.pods {
		s.add(pod, true)
	}
}

func TestPromisesAreHeldToWhatHappened(t *testing.T) {
	for name, c := range map[string]struct {
		voters int32
		then   func(*story)
		want   error
	}{
		"one of three is stopped": {3, func(s *story) { s.add(s.pods[0], true) }, nil},
		"two of three are stopped": {3, func(s *story) {
			s.add(s.pods[0], true)
			s.add(s.pods[1], true)
		}, errQuorum},
		"the only one is stopped without a word": {1, func(s *story) { s.add(s.pods[0], true) }, errQuorum},
		"the only one is stopped after a warning": {1, func(s *story) {
			s.cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionProgressing, Reason: "RestartCausesOutage"}}
			s.add(&s.cluster, false)
			s.add(s.pods[0], true)
		}, nil},
		"a pause is carried out after it was withdrawn": {3, func(s *story) {
			s.resize(0)
			s.resize(3)
			s.stopAll()
		}, nil},
		"a pause is carried out after status had ended it": {3, func(s *story) {
			s.withdrawPause(false)
			s.stopAll()
		}, errQuorum},
		"one operator carries out a pause that another has reported over": {3, func(s *story) {
			s.withdrawPause(true)
			s.cluster.Annotations = map[string]string{"is": "no report"}
			s.add(&s.cluster, false)
			s.stopAll()
		}, nil},
		"a pause is carried out after the one remaining operator had ended it": {3, func(s *story) {
			s.withdrawPause(true)
			s.resize(3)
			s.reportReady()
			s.stopAll()
		}, errQuorum},
		"two operators stop the members unasked": {3, func(s *story) {
			*s.overlaps = overlaps{{from: "1"}}
			s.stopAll()
		}, errQuorum},
		"one of two is stopped beside a learner": {3, func(s *story) { s.stopBesideLearner(false) }, errQuorum},
		"status lags behind a promotion":         {3, func(s *story) { s.stopBesideLearner(true) }, nil},
		"a claim is deleted":                     {3, func(s *story) { s.add(s.claim, true) }, errConsent},
		"a claim is deleted by the scenario": {3, func(s *story) {
			s.excuse(s.claim)
			s.add(s.claim, true)
		}, nil},
		"a claim is deleted before its cluster": {3, func(s *story) {
			s.cluster.Spec.Storage.DeletionPolicy = v1alpha1.DeletionDelete
			s.add(&s.cluster, false)
			s.add(s.claim, true)
		}, errConsent},
		"the cluster ID changes": {3, func(s *story) {
			s.cluster.Status.ClusterID = "c2"
			s.add(&s.cluster, false)
		}, errOneHistory},
	} {
		s := newStory(c.voters)
		c.then(s)
		if got := errors.Join(oneHistory(&s.witness), quorum(&s.witness), consent(&s.witness)); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
