package claim

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/state"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
)

// keeping is a function that changes a PV so that it survives its PVC: retention.Keep or retention.Reserve. Nil lets
// the PV follow its reclaim policy.
type keeping func(*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) *corev1.PersistentVolume

// keepVolume protects the volume of a PVC that is being deleted, if its data is still needed. It returns nil once the
// PVC may be deleted.
func (r *Reconciler) keepVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	ending, err := kube.NamespaceTerminating(ctx, r.Live, claim.Namespace)
	if err != nil {
		return err
	}
	keep, err := r.judge(ctx, claim, ending)
	if keep == nil || err != nil {
		return err
	}
	volume, err := kube.Find[corev1.PersistentVolume](ctx, r.Live, "", claim.Spec.VolumeName)
	if !retention.BoundTo(volume, claim) || equality.Semantic.DeepEqual(keep(volume, claim), volume) {
		return err
	}
	// If the PV patch is refused and the namespace is not being deleted, release the PVC anyway. A PVC left terminating
	// would keep its pod from ever starting again.
	if err = (action.Patch{From: volume, To: keep(volume, claim)}).Do(ctx, r.Client); action.Refused(err) && !ending {
		return nil
	}
	return err
}

// judge decides how to keep the volume of a PVC that is being deleted, and returns nil if it need not be kept. Outside
// a terminating namespace, a volume is kept only if it holds data that nothing else can bring back.
func (r *Reconciler) judge(ctx context.Context, claim *corev1.PersistentVolumeClaim, namespaceEnding bool) (keeping, error) {
	names := render.Names{Namespace: claim.Namespace, Name: render.ClusterOf(claim)}
	cluster, err := kube.Find[v1alpha1.EtcdCluster](ctx, r.Live, names.Namespace, names.Name)
	live := cluster != nil && cluster.DeletionTimestamp == nil
	var keep keeping = retention.Reserve
	var needed bool
	switch {
	case err != nil, names.Owns(claim) && cluster != nil && cluster.Spec.Storage != nil && cluster.Spec.Storage.DeletionPolicy == v1alpha1.DeletionDelete:
	case namespaceEnding:
		keep, needed = retention.Keep, true
	case names.OwnsBackups(claim):
		// Reserve the PV for a new PVC only if the cluster still backs up to this PVC, since nothing else would
		// recreate it.
		if !live || cluster.Spec.Backup == nil || names.BackupClaim(cluster.Spec.Backup.Storage) != claim.Name {
			keep = retention.Keep
		}
		needed, err = r.holdsBackups(ctx, claim)
	case live:
		needed, err = r.quorumNeeds(ctx, names, claim)
	}
	if !needed {
		return nil, err
	}
	return keep, err
}

func (r *Reconciler) holdsBackups(ctx context.Context, claim *corev1.PersistentVolumeClaim) (bool, error) {
	if claim.Annotations[retention.AnnotationRebound] != "" {
		return true, nil
	}
	var backups v1alpha1.EtcdBackupList
	err := r.Live.List(ctx, &backups, client.InNamespace(claim.Namespace))
	return slices.ContainsFunc(backups.Items, func(b v1alpha1.EtcdBackup) bool {
		return b.Status.ClaimName == claim.Name && b.DeletionTimestamp == nil && meta.IsStatusConditionTrue(b.Status.Conditions, v1alpha1.ConditionComplete)
	}), err
}

// quorumNeeds reports whether the PVC belongs to a voting member, and the voters whose PVCs remain are fewer than a
// majority. It takes the voters from the plan ConfigMap, from which the operator drops a member before it deletes that
// member's PVC.
func (r *Reconciler) quorumNeeds(ctx context.Context, names render.Names, claim *corev1.PersistentVolumeClaim) (bool, error) {
	stored, err := kube.Find[corev1.ConfigMap](ctx, r.Live, names.Namespace, names.ConfigMapName())
	if stored == nil {
		return false, err
	}
	var claims corev1.PersistentVolumeClaimList
	if err := r.Live.List(ctx, &claims, client.InNamespace(names.Namespace), client.MatchingLabels(names.Selector())); err != nil {
		return false, err
	}
	current, _ := state.Read(stored) // A state that cannot be read has no members.
	var voters, standing int
	var votes bool
	for ordinal := range render.MaxMembers {
		if member, ok := current.Plan.Assignments[names.Pod(ordinal)]; !ok || member.Learner {
			continue
		}
		voters, votes = voters+1, votes || names.Claim(ordinal) == claim.Name
		// A PVC without the operator's annotation of its contents is a blank one that the StatefulSet has recreated,
		// and does not count.
		if slices.ContainsFunc(claims.Items, func(other corev1.PersistentVolumeClaim) bool {
			contents, _ := retention.ContentsOf(&other)
			return other.Name == names.Claim(ordinal) && other.DeletionTimestamp == nil && contents.History != ""
		}) {
			standing++
		}
	}
	return votes && standing <= voters/2, nil
}
