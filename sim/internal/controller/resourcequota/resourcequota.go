// Package resourcequota is the controller that reports the usage of each ResourceQuota.
package resourcequota

import (
	"context"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/quota"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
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
	core := env.Informers.Core().V1()
	for _, informer := range []cache.SharedInformer{core.ResourceQuotas().Informer(), core.Pods().Informer(), core.PersistentVolumeClaims().Informer()} {
		controller.OnChange(informer, func(obj metav1.Object) { queue.Add(obj.GetNamespace()) })
	}
	return queue
}
