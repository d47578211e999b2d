package workload

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/step"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/decide/view"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// KeepPodsAboveUnmoved creates and deletes the pods that Kubernetes's StatefulSet controller neglects during a move of
// the members' data to PVCs. Once a StatefulSet has gained a claim template, that controller fails to update the first
// pod that lacks the PVC, and never gets to the pods with higher ordinals.
func KeepPodsAboveUnmoved(v *view.View) (r step.Result) {
	if !v.SetIsCurrent() || len(v.StatefulSet.Spec.VolumeClaimTemplates) == 0 {
		return r
	}
	replicas := v.Replicas()
	unmoved := v.Members[:replicas].First(func(m *view.Member) bool {
		return m.Present() && render.MountedClaim(m.Pod) != v.Names.Claim(m.Ordinal)
	})
	if unmoved == nil {
		return r
	}
	for _, m := range v.Members[unmoved.Ordinal+1 : render.MaxMembers] {
		switch {
		case m.Present() && (m.Ordinal >= replicas || m.Pod.Status.Phase == corev1.PodFailed || m.Pod.Status.Phase == corev1.PodSucceeded):
			r.Do(action.Delete{Object: m.Pod})
		case m.Pod != nil || m.Ordinal >= replicas:
		case v.Claims[v.Names.Claim(m.Ordinal)] == nil:
			r.Do(action.Create{Object: v.Names.ClaimOfSet(v.StatefulSet, m.Ordinal)})
		case m.Claim != nil && !m.ClaimTerminating():
			r.Do(action.Create{Object: v.Names.PodOfSet(v.StatefulSet, m.Ordinal)})
		}
	}
	return r
}
