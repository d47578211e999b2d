package cluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/agent/protocol"
	"github.com/holdfast-etcd/holdfast/operator/internal/backup/job"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
)

// readBackups reads a cluster's backups, their PVC and Jobs, and the source of its restore. For a cluster that has
// neither backups nor a restore it reads only the cache.
func (r *Reconciler) readBackups(ctx context.Context, from client.Reader, o *observed.Observation) error {
	n, spec := render.NamesOf(o.Cluster), o.Cluster.Spec
	if spec.Backup == nil && spec.Restore == nil {
		from = r.Client
	}
	var errs [5]error
	o.Jobs, errs[0] = job.Observe(ctx, from, r.Live, n, job.Check, job.Serve)
	if spec.Backup != nil {
		o.Backups, errs[1] = r.listBackups(ctx, from, client.ObjectKeyFromObject(o.Cluster))
		name := n.BackupClaim(spec.Backup.Storage)
		// Fall back to an uncached read, since the cache holds only PVCs with the operator's label.
		if o.BackupClaim, errs[2] = kube.Find[corev1.PersistentVolumeClaim](ctx, from, n.Namespace, name); o.BackupClaim == nil && from != r.Live {
			o.BackupClaim, errs[2] = kube.Find[corev1.PersistentVolumeClaim](ctx, r.Live, n.Namespace, name)
		}
	}
	if spec.Restore != nil && spec.Restore.BackupName != "" {
		o.RestoreFrom, errs[3] = kube.Find[v1alpha1.EtcdBackup](ctx, from, n.Namespace, spec.Restore.BackupName)
	}
	if name := restoreClaim(spec.Restore, o.RestoreFrom); name != "" {
		o.RestoreClaim, errs[4] = kube.Find[corev1.PersistentVolumeClaim](ctx, from, n.Namespace, name)
	}
	return errors.Join(errs[:]...)
}

// listBackups returns a cluster's EtcdBackups. Only the scheduled ones are ever read from the API server directly: the
// operator creates and deletes no others, and there may be any number of those.
func (r *Reconciler) listBackups(ctx context.Context, from client.Reader, cluster client.ObjectKey) ([]v1alpha1.EtcdBackup, error) {
	all, err := kube.Backups(ctx, r.Client, true, cluster)
	if err != nil || from != r.Live {
		return all, err
	}
	scheduled, err := kube.Backups(ctx, from, false, cluster, client.HasLabels{v1alpha1.LabelScheduled})
	onDemand := slices.DeleteFunc(all, func(b v1alpha1.EtcdBackup) bool { return metav1.HasLabel(b.ObjectMeta, v1alpha1.LabelScheduled) })
	return append(onDemand, scheduled...), err
}

func restoreClaim(spec *v1alpha1.Restore, from *v1alpha1.EtcdBackup) string {
	switch {
	case from != nil:
		return from.Status.ClaimName
	case spec != nil:
		return spec.ClaimName
	}
	return ""
}

// offers asks each running Job that serves a snapshot for its TLS key fingerprint and the snapshot's description, and
// returns the responses by pod UID.
func (r *Reconciler) offers(ctx context.Context, jobs job.Statuses) map[types.UID]protocol.Offer {
	offers := map[types.UID]protocol.Offer{}
	for _, status := range jobs {
		if status.Kind() == job.Serve && status.Active() && status.Job != nil && status.Pod != nil && status.Pod.Status.PodIP != "" {
			offers[status.Pod.UID] = r.Members.Offer(ctx, status.Pod.Status.PodIP)
		}
	}
	return offers
}
