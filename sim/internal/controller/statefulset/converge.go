package statefulset

import (
	"context"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/podstate"
)

func (p *setSync) replicas() int { return int(ptr.Deref(p.set.Spec.Replicas, 1)) }

func (p *setSync) first() int {
	return int(ptr.Deref(p.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

func (p *setSync) wanted(ordinal int) bool {
	return ordinal >= p.first() && ordinal < p.first()+p.replicas()
}

func (p *setSync) ordered() bool {
	return p.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

func (p *setSync) rolling() bool {
	return p.set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
}

// firstUpdated returns the lowest pod ordinal that is updated to the StatefulSet's latest revision.
func (p *setSync) firstUpdated() int {
	if rolling := p.set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return p.first() + int(ptr.Deref(rolling.Partition, 0))
	}
	return p.first()
}

func (p *setSync) healthy(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && p.available(pod)
}

// converge creates missing pods, then deletes the pods in excess of spec.replicas, and then does the rolling update. A
// step that must wait ends the sync.
func (p *setSync) converge(ctx context.Context) error {
	if settled, err := p.syncWantedPods(ctx); !settled || err != nil {
		return err
	}
	if settled, err := p.deleteCondemned(ctx); !settled || err != nil {
		return err
	}
	for ordinal := p.first() + p.replicas() - 1; p.rolling() && ordinal >= p.firstUpdated(); ordinal-- {
		pod := p.pods[ordinal]
		if pod != nil && pod.DeletionTimestamp == nil && revisionOf(pod) != p.update.Name {
			return p.deletePod(ctx, pod)
		}
		if !p.healthy(pod) {
			break
		}
	}
	return nil
}

// syncWantedPods syncs the pod of each wanted ordinal, and reports whether the sync may go on to delete excess pods.
// Like the real controller it works in batches of 1, 2, 4 and so on, and an error stops it at the end of a batch.
func (p *setSync) syncWantedPods(ctx context.Context) (settled bool, err error) {
	for i, batchEnd := 0, 1; i < p.replicas(); i++ {
		ordinal := p.first() + i
		err = errors.Join(err, p.syncPod(ctx, ordinal))
		if p.ordered() && (err != nil || !p.healthy(p.pods[ordinal])) {
			return false, err
		}
		if i+1 == batchEnd {
			if batchEnd = 2*batchEnd + 1; err != nil {
				break
			}
		}
	}
	return err == nil, err
}

func (p *setSync) syncPod(ctx context.Context, ordinal int) error {
	switch pod := p.pods[ordinal]; {
	case pod == nil:
		return p.createPod(ctx, ordinal)
	case pod.DeletionTimestamp != nil:
		return nil
	case podstate.Finished(pod):
		return p.deletePod(ctx, pod)
	default:
		return p.updatePod(ctx, ordinal, pod)
	}
}

// deleteCondemned deletes the pods that are outside the wanted ordinals, highest first, and reports whether the sync
// may go on to the rolling update.
func (p *setSync) deleteCondemned(ctx context.Context) (settled bool, err error) {
	condemned := slices.DeleteFunc(slices.Sorted(maps.Keys(p.pods)), p.wanted)
	for _, ordinal := range condemned {
		if err := p.ownClaims(ctx, ordinal, p.pods[ordinal]); err != nil {
			return false, err
		}
	}
	for i, ordinal := range slices.Backward(condemned) {
		pod := p.pods[ordinal]
		unhealthyBelow := slices.ContainsFunc(condemned[:i], func(lower int) bool { return !p.healthy(p.pods[lower]) })
		if pod.DeletionTimestamp == nil && (!p.ordered() || p.healthy(pod) || !unhealthyBelow) {
			err = p.deletePod(ctx, pod)
		}
		if err != nil || p.ordered() {
			return false, err
		}
	}
	return true, nil
}
