package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/observed"
	"github.com/holdfast-etcd/holdfast/operator/internal/cluster/render"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// migrating says whether a cluster is being migrated from an older operator. Such a cluster is read from the API server
// directly, since the cache lacks the objects that do not have the cluster label yet.
func migrating(c *v1alpha1.EtcdCluster) bool { return c.Annotations[legacy.Annotation] != "" }

// readOldPods adds the pods of the cluster that is being migrated.
func (r *Reconciler) readOldPods(ctx context.Context, from client.Reader, o *observed.Observation) error {
	m, _ := legacy.Of(o.Cluster) // Package decide reports an unreadable annotation.
	if m == nil || m.Phase == legacy.Finished {
		return nil
	}
	var list corev1.PodList
	if err := from.List(ctx, &list, client.InNamespace(o.Cluster.Namespace), client.MatchingLabels(m.From.Selector(o.Cluster.Name))); err != nil {
		return err
	}
	for _, pod := range list.Items {
		if m.Peers[pod.Name] == "" || !render.IsLegacyPod(&pod) {
			continue
		}
		node, err := kube.Find[corev1.Node](ctx, r.Client, "", pod.Spec.NodeName)
		if err != nil {
			return err
		}
		o.Pods[pod.Name], o.Nodes[pod.Spec.NodeName] = &pod, node
	}
	return nil
}
