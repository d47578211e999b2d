package namespace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// NewAccountCreator returns the controller that keeps a service account named
// default in each live namespace.
func NewAccountCreator(env controller.Env, s *store.Store) controller.Runner {
	accounts := corev1.Resource("serviceaccounts")
	queue := controller.NewQueue(env, func(ctx context.Context, name string) error {
		namespace := s.Get(namespaces, store.Key{Name: name})
		if namespace == nil || namespace.GetDeletionTimestamp() != nil || s.Get(accounts, store.Key{Namespace: name, Name: "default"}) != nil {
			return nil
		}
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
		if _, err := env.Client.CoreV1().ServiceAccounts(name).Create(ctx, account, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
	s.Observe(func(change store.Change) {
		if change.Resource == namespaces && change.Old == nil {
			queue.Add(change.New.GetName())
		} else if change.Resource == accounts && change.New == nil {
			queue.Add(change.Old.GetNamespace())
		}
	})
	return queue
}
