package kube

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

const byCluster = "spec.clusterName"

// IndexBackups lets [Backups] read from a cache.
func IndexBackups(ctx context.Context, cache client.FieldIndexer) error {
	return cache.IndexField(ctx, &v1alpha1.EtcdBackup{}, byCluster, func(o client.Object) []string {
		return []string{o.(*v1alpha1.EtcdBackup).Spec.ClusterName}
	})
}

// Backups lists the EtcdBackups of a cluster. Only a cache is asked to select them by field, which an API server before
// 1.31 cannot do. They share their maps and slices with the cache, and so must not be changed.
func Backups(ctx context.Context, from client.Reader, cached bool, cluster client.ObjectKey, options ...client.ListOption) ([]v1alpha1.EtcdBackup, error) {
	options = append(options, client.InNamespace(cluster.Namespace))
	if cached {
		options = append(options, client.MatchingFields{byCluster: cluster.Name}, client.UnsafeDisableDeepCopy)
	}
	var list v1alpha1.EtcdBackupList
	err := from.List(ctx, &list, options...)
	return slices.DeleteFunc(list.Items, func(b v1alpha1.EtcdBackup) bool { return b.Spec.ClusterName != cluster.Name }), err
}
