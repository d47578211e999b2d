package scheduler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// volumeNeeds holds the constraints that a pod's PVCs put on the choice of its node.
type volumeNeeds struct {
	// unschedulable, if set, is a reason why the pod cannot run on any node.
	unschedulable string
	bound         []*corev1.PersistentVolume
	// exclusive names the pod's ReadWriteOncePod PVCs.
	exclusive []string
	delayed   []delayedClaim
	// candidates are the PersistentVolumes that the delayed PVCs choose from, sorted by name.
	candidates []*corev1.PersistentVolume
}

type delayedClaim struct {
	*corev1.PersistentVolumeClaim
	class *storagev1.StorageClass
}

// volumeNeeds works out what a pod's PVCs require of its node. It reads PVCs from the API and not the cache, since a
// pod is often created just after its PVCs.
func (s *scheduler) volumeNeeds(ctx context.Context, pod *corev1.Pod) (needs volumeNeeds, err error) {
	blocked := func(format string, args ...any) (volumeNeeds, error) {
		return volumeNeeds{unschedulable: fmt.Sprintf(format, args...)}, nil
	}
	for _, name := range disk.ClaimNames(pod) {
		claim, err := s.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return blocked("persistentvolumeclaim %q not found", name)
		case err != nil:
			return needs, err
		case claim.Status.Phase == corev1.ClaimLost:
			return blocked("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return blocked("persistentvolumeclaim %q is being deleted", name)
		}
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
			needs.exclusive = append(needs.exclusive, name)
		}
		if claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted) {
			pv, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
			if err != nil {
				return needs, err
			}
			needs.bound = append(needs.bound, pv)
			continue
		}
		class, err := s.classes.Get(storagehelpers.GetPersistentVolumeClaimClass(claim))
		if err != nil || claim.Spec.VolumeName != "" || ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
			return blocked("pod has unbound immediate PersistentVolumeClaims")
		}
		needs.delayed = append(needs.delayed, delayedClaim{claim, class})
	}
	// Match the smallest PVCs first, so that none of them takes the only PV that is big enough for a larger PVC.
	slices.SortStableFunc(needs.delayed, func(a, b delayedClaim) int {
		return a.Spec.Resources.Requests.Storage().Cmp(*b.Spec.Resources.Requests.Storage())
	})
	if len(needs.delayed) > 0 {
		needs.candidates, err = s.CandidateVolumes(ctx, s.volumes)
	}
	return needs, err
}

func (p *placement) volumeRefusals(node *corev1.Node) (reasons []string) {
	for _, other := range p.placed {
		if other.pod.Namespace == p.pod.Namespace && slices.ContainsFunc(p.needs.exclusive, func(claim string) bool { return disk.Uses(other.pod, claim) }) {
			return []string{"node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"}
		}
	}
	if slices.ContainsFunc(p.needs.bound, func(pv *corev1.PersistentVolume) bool {
		return storagehelpers.CheckNodeAffinity(pv, node.Labels) != nil
	}) {
		reasons = append(reasons, "node(s) didn't match PersistentVolume's node affinity")
	}
	if _, ok := p.needs.match(node); !ok {
		reasons = append(reasons, "node(s) didn't find available persistent volumes to bind")
	}
	return reasons
}

// match returns, for each PVC that waits for its first consumer, the PV that it would bind to on the node, or nil if
// one must be provisioned. ok is false if some PVC cannot get a PV on that node.
func (n volumeNeeds) match(node *corev1.Node) (volumes []*corev1.PersistentVolume, ok bool) {
	taken := map[string]*corev1.PersistentVolume{}
	for _, claim := range n.delayed {
		if selected, ok := claim.Annotations[storagehelpers.AnnSelectedNode]; ok {
			if selected != node.Name {
				return nil, false
			}
			volumes = append(volumes, nil)
			continue
		}
		pv, err := storagehelpers.FindMatchingVolume(claim.PersistentVolumeClaim, n.candidates, node, taken, true, true)
		if err != nil || pv == nil && !provisions(claim.class, node) {
			return nil, false
		}
		if volumes = append(volumes, pv); pv != nil {
			taken[pv.Name] = pv
		}
	}
	return volumes, true
}

func provisions(class *storagev1.StorageClass, node *corev1.Node) bool {
	allows := func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(e corev1.TopologySelectorLabelRequirement) bool {
			return !slices.Contains(e.Values, node.Labels[e.Key])
		})
	}
	return class.Provisioner != storagehelpers.NotSupportedProvisioner && (len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, allows))
}

// bindVolumes reserves a PV for each PVC that waits for its first consumer, or annotates the PVC with the node for its
// provisioner. The volume binder completes the binding.
func (s *scheduler) bindVolumes(ctx context.Context, needs volumeNeeds, node *corev1.Node) error {
	volumes, _ := needs.match(node) // The node was chosen because it matches.
	for i, claim := range needs.delayed {
		if volumes[i] != nil {
			pv, changed, err := storagehelpers.GetBindVolumeToClaim(volumes[i], claim.PersistentVolumeClaim)
			if changed {
				_, err = s.Client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
			}
			if err != nil {
				return err
			}
		} else if !metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnSelectedNode) {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnSelectedNode, node.Name)
			if _, err := s.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim.PersistentVolumeClaim, metav1.UpdateOptions{}); err != nil {
				return err
			}
		}
	}
	return nil
}
