package manager

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
)

// confinedInformer makes informers that treat a namespace in which the operator has no RBAC permissions, such as a
// deleted one, as empty. Otherwise the cache would never sync, and no namespace would be served. The watch that follows
// the list is refused too, so the informer keeps trying, and the namespace is served once the permissions are granted.
func confinedInformer(log logr.Logger) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		switch kind.(type) {
		case *corev1.Node, *corev1.Namespace, *corev1.PersistentVolume, *storagev1.StorageClass, *v1alpha1.LocalVolumeSet:
			return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
		}
		strict := toolscache.ToListerWatcherWithContext(source)
		list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			objects, err := strict.ListWithContext(ctx, options)
			if apierrors.IsForbidden(err) {
				log.Error(err, "A namespace is not served, since the operator has no rights in it")
				return &metav1.List{}, nil
			}
			return objects, err
		}
		return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: strict.WatchWithContext}, kind, resync, indexers)
	}
}
