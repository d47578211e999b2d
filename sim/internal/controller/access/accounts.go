// Package access holds the controllers of service accounts and of aggregated roles.
package access

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/tokens"
	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

var (
	namespaces = corev1.Resource("namespaces")
	accounts   = corev1.Resource("serviceaccounts")
	configMaps = corev1.Resource("configmaps")
	secrets    = corev1.Resource("secrets")
)

type accountKeeper struct {
	controller.Env
	store  *store.Store
	issuer tokens.Issuer
	ca     []byte
}

// NewAccounts returns the controller that keeps the default service account and the API server's authority in each live
// namespace, and fills in the Secrets that ask for a token.
func NewAccounts(env controller.Env, s *store.Store, issuer tokens.Issuer, ca []byte) controller.Runner {
	k := &accountKeeper{env, s, issuer, ca}
	queue := controller.NewQueue(env, k.sync)
	s.Observe(func(change store.Change) {
		obj := change.Object()
		secret, _ := change.New.(*corev1.Secret)
		switch {
		case change.Resource == namespaces && change.Old == nil:
			queue.Add(obj.GetName())
		case change.Resource == accounts && change.New == nil, change.Resource == configMaps && obj.GetName() == kinds.RootCAConfigMap,
			secret != nil && secret.Type == corev1.SecretTypeServiceAccountToken:
			queue.Add(obj.GetNamespace())
		}
	})
	return queue
}

func (k *accountKeeper) sync(ctx context.Context, name string) (err error) {
	if namespace := k.store.Get(namespaces, store.Key{Name: name}); namespace == nil || namespace.GetDeletionTimestamp() != nil {
		return nil
	}
	// The authority comes first, so that whoever has waited for the account can start a pod that mounts it.
	authority := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: kinds.RootCAConfigMap}, Data: map[string]string{corev1.ServiceAccountRootCAKey: string(k.ca)}}
	if stored, ok := store.Find[*corev1.ConfigMap](k.store, configMaps, name, authority.Name); !ok {
		_, err = k.Client.CoreV1().ConfigMaps(name).Create(ctx, authority, metav1.CreateOptions{})
	} else if !maps.Equal(stored.Data, authority.Data) {
		authority.ObjectMeta = stored.ObjectMeta
		_, err = k.Client.CoreV1().ConfigMaps(name).Update(ctx, authority, metav1.UpdateOptions{})
	}
	if k.store.Get(accounts, store.Key{Namespace: name, Name: "default"}) == nil {
		_, failed := k.Client.CoreV1().ServiceAccounts(name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{})
		err = errors.Join(err, failed)
	}
	for _, secret := range store.All[*corev1.Secret](k.store, secrets, name) {
		if secret.Type == corev1.SecretTypeServiceAccountToken {
			err = errors.Join(err, k.fill(ctx, secret.DeepCopy()))
		}
	}
	return err
}

// fill gives a Secret the token of its service account, or deletes it if there is no such account.
func (k *accountKeeper) fill(ctx context.Context, secret *corev1.Secret) error {
	api := k.Client.CoreV1().Secrets(secret.Namespace)
	account := k.store.Get(accounts, store.Key{Namespace: secret.Namespace, Name: secret.Annotations[corev1.ServiceAccountNameKey]})
	if uid := secret.Annotations[corev1.ServiceAccountUIDKey]; account == nil || uid != "" && uid != string(account.GetUID()) {
		return controller.IgnoreNotFound(api.Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID))))
	}
	if len(secret.Data[corev1.ServiceAccountTokenKey]) > 0 {
		return nil
	}
	secret.Annotations[corev1.ServiceAccountUIDKey] = string(account.GetUID())
	secret.StringData = map[string]string{
		corev1.ServiceAccountRootCAKey: string(k.ca), corev1.ServiceAccountNamespaceKey: secret.Namespace,
		corev1.ServiceAccountTokenKey: k.issuer.ForServiceAccount(tokens.Binding{
			Namespace: secret.Namespace, ServiceAccount: tokens.Ref{Name: account.GetName(), UID: account.GetUID()}, Secret: &tokens.Ref{Name: secret.Name, UID: secret.UID},
		}, nil, time.Time{}),
	}
	_, err := api.Update(ctx, secret, metav1.UpdateOptions{})
	return controller.IgnoreNotFound(err)
}
