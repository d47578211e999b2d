// Package resourcequota is the controller that reports the usage of each ResourceQuota.
package resourcequota

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// New returns the controller that writes each ResourceQuota's status. A quota is enforced only once it has a status.
func New(env controller.Env, s *store.Store) controller.Runner {
	queue := controller.NewQueue(env, func(ctx context.Context, namespace string) error {
		for _, q := range quota.Of(s, namespace) {
			counted := q.DeepCopy()
			counted.Status = corev1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: quota.Used(s, q)}
			if equality.Semantic.DeepEqual(counted.Status, q.Status) {
				continue
			}
			if _, err := env.Client.CoreV1().ResourceQuotas(namespace).UpdateStatus(ctx, counted, metav1.UpdateOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
		}
		return nil
	})
	limited := sets.New[string]() // These namespaces have had a quota. Only the observer uses it, under the store's lock.
	s.Observe(func(change store.Change) {
		namespace := change.Object().GetNamespace()
		if change.Resource == corev1.Resource("resourcequotas") {
			limited.Insert(namespace)
		}
		if limited.Has(namespace) {
			queue.Add(namespace)
		}
	})
	return queue
}
