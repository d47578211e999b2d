package localvolume

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/reclaim"
	"github.com/holdfast-etcd/holdfast/operator/internal/reason"
)

const maxProblems = 100

// report fills in the set's status: its counts of volumes, and its conditions.
func (d *decider) report(own map[slot]*corev1.PersistentVolume) {
	s := &d.status
	s.ObservedGeneration, s.Conditions = d.set.Generation, slices.Clone(d.set.Status.Conditions)
	counts := map[corev1.PersistentVolumePhase]int32{}
	for _, v := range own {
		counts[v.Status.Phase]++
	}
	s.Pending, s.Available, s.Bound = counts[corev1.VolumePending]+counts[""], counts[corev1.VolumeAvailable], counts[corev1.VolumeBound]
	s.Released, s.Failed = counts[corev1.VolumeReleased], counts[corev1.VolumeFailed]

	switch {
	case len(s.Problems) > 0:
		d.condition(v1alpha1.ConditionReady, false, s.Problems[0].Reason, describe(s.Problems[0]))
	case d.busy || s.Pending > 0:
		d.condition(v1alpha1.ConditionReady, false, reason.Preparing, "Paths are being checked, wiped or retired")
	default:
		d.condition(v1alpha1.ConditionReady, true, reason.Ready, fmt.Sprintf("Each of the %d paths has its volume", len(own)))
	}

	stuck := slices.IndexFunc(s.Problems, func(p v1alpha1.PathProblem) bool { return p.Reason != reason.Retiring })
	switch deleting := d.set.DeletionTimestamp != nil; {
	case deleting && len(d.blockers) > 0:
		d.condition(v1alpha1.ConditionDeletionBlocked, true, reason.VolumesHoldData, reclaim.Explain(d.blockers))
	case deleting && stuck >= 0:
		d.condition(v1alpha1.ConditionDeletionBlocked, true, s.Problems[stuck].Reason, describe(s.Problems[stuck]))
	default:
		d.condition(v1alpha1.ConditionDeletionBlocked, false, "AsExpected", "")
	}
	s.Problems = s.Problems[:min(len(s.Problems), maxProblems)]
}

func describe(p v1alpha1.PathProblem) string {
	return fmt.Sprintf("%s on node %s: %s", p.Path, p.Node, p.Message)
}

func (d *decider) condition(kind string, is bool, why, message string) {
	kube.Conditions{List: &d.status.Conditions, Generation: d.set.Generation, Now: d.now}.Set(kind, is, why, message)
}

// news returns, by reason, the warnings that are in the new status and were not in the old one.
func news(before, after v1alpha1.LocalVolumeSetStatus) map[string]string {
	warnings := map[string]string{}
	for _, p := range after.Problems {
		if !slices.Contains(before.Problems, p) && p.Reason != reason.Retiring {
			warnings[p.Reason] = describe(p)
		}
	}
	old := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionDeletionBlocked)
	now := meta.FindStatusCondition(after.Conditions, v1alpha1.ConditionDeletionBlocked)
	if now.Status == metav1.ConditionTrue && (old == nil || old.Message != now.Message) {
		warnings[now.Type] = now.Message
	}
	return warnings
}
