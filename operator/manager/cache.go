package manager

import (
	"errors"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/retention"
)

// whatToCache returns cache options under which the operator's memory grows with its own clusters, and not with the
// size of the Kubernetes cluster. Namespaced kinds are selected by label. Nodes and volumes bear no label of ours, so
// their unused fields are dropped instead.
func whatToCache(o Options) (cache.Options, error) {
	ofClusters, clustersErr := labels.Parse(v1alpha1.LabelCluster)
	ofSets, setsErr := labels.Parse(v1alpha1.LabelVolumeSet)
	jobs := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{"app.kubernetes.io/managed-by": "holdfast"})}
	options := cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	if len(o.WatchNamespaces) > 0 {
		options.DefaultNamespaces, jobs.Namespaces = map[string]cache.Config{}, map[string]cache.Config{}
		options.NewInformer = confinedInformer(o.Log)
		if o.servesVolumeSets() {
			jobs.Namespaces[o.Namespace] = cache.Config{LabelSelector: ofSets}
		}
		for _, name := range o.WatchNamespaces {
			options.DefaultNamespaces[name], jobs.Namespaces[name] = cache.Config{}, cache.Config{}
		}
	}
	options.ByObject = map[client.Object]cache.ByObject{
		&batchv1.Job{}:             jobs,
		&corev1.Node{}:             {Transform: trim},
		&corev1.PersistentVolume{}: {Transform: trim},
	}
	for _, kind := range cluster.Labelled() {
		options.ByObject[kind] = cache.ByObject{Label: ofClusters}
	}
	return options, errors.Join(clustersErr, setsErr)
}

// trim drops the fields of a cached Node or PersistentVolume that no decision reads. Nothing is written from the cache,
// so the loss cannot reach the API server.
func trim(object any) (any, error) {
	switch o := object.(type) {
	case *corev1.Node:
		ready := slices.DeleteFunc(o.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != corev1.NodeReady })
		o.ManagedFields, o.Annotations, o.Status = nil, nil, corev1.NodeStatus{Conditions: slices.Clone(ready)}
	case *corev1.PersistentVolume:
		o.ManagedFields = nil
		// Keep the whole PV if it is local, since a LocalVolumeSet manages its own and must not overlap others, or if
		// the operator has retained it, since its annotations describe the PVC to recreate.
		if o.Spec.Local == nil && !retention.Kept(o) {
			o.Labels, o.Annotations = nil, nil
			o.Spec = corev1.PersistentVolumeSpec{ClaimRef: o.Spec.ClaimRef, PersistentVolumeReclaimPolicy: o.Spec.PersistentVolumeReclaimPolicy, NodeAffinity: o.Spec.NodeAffinity}
		}
	}
	return object, nil
}
