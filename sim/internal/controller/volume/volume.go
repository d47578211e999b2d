// Package volume has the controllers of persistent volumes: the binder, the
// protection finalizers, and the driver's provisioner and resizer.
package volume

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
)

// base is what the volume controllers share. A key in its queue names a PVC or, if it has no namespace, a PV.
type base struct {
	controller.Env
	*controller.Queue[cache.ObjectName]
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
	classes storagelisters.StorageClassLister
}

type (
	claimFunc  func(context.Context, *corev1.PersistentVolumeClaim) error
	volumeFunc func(context.Context, *corev1.PersistentVolume) error
)

// init sets up the queue to call syncClaim with a copy of a PVC, and syncVolume with a copy of a PV, whenever that
// object or the one bound to it changes. A change to any StorageClass queues every PVC. syncVolume may be nil.
func (b *base) init(env controller.Env, syncClaim claimFunc, syncVolume volumeFunc) {
	core, classes := env.Informers.Core().V1(), env.Informers.Storage().V1().StorageClasses()
	b.Env, b.claims, b.volumes, b.classes = env, core.PersistentVolumeClaims().Lister(), core.PersistentVolumes().Lister(), classes.Lister()
	b.Queue = controller.NewQueue(env, func(ctx context.Context, key cache.ObjectName) error {
		if key.Namespace != "" {
			if claim, err := b.claims.PersistentVolumeClaims(key.Namespace).Get(key.Name); err == nil {
				return syncClaim(ctx, claim.DeepCopy())
			}
		} else if pv, err := b.volumes.Get(key.Name); err == nil && syncVolume != nil {
			return syncVolume(ctx, pv.DeepCopy())
		}
		return nil
	})
	controller.OnChange(core.PersistentVolumeClaims().Informer(), func(claim *corev1.PersistentVolumeClaim) {
		b.Add(cache.MetaObjectToName(claim))
		for _, pv := range b.allVolumes() {
			if ref := pv.Spec.ClaimRef; ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name {
				b.Add(cache.MetaObjectToName(pv))
			}
		}
	})
	controller.OnChange(core.PersistentVolumes().Informer(), func(pv *corev1.PersistentVolume) {
		b.Add(cache.MetaObjectToName(pv))
		if ref := pv.Spec.ClaimRef; ref != nil && ref.Namespace != "" {
			b.Add(cache.NewObjectName(ref.Namespace, ref.Name))
		}
	})
	controller.OnChange(classes.Informer(), func(*storagev1.StorageClass) {
		b.addClaims(func(*corev1.PersistentVolumeClaim) bool { return true })
	})
}

func (b *base) addClaims(match func(*corev1.PersistentVolumeClaim) bool) {
	claims, _ := b.claims.List(labels.Everything()) // Listing a cache cannot fail.
	for _, claim := range claims {
		if match(claim) {
			b.Add(cache.MetaObjectToName(claim))
		}
	}
}

func (b *base) allVolumes() []*corev1.PersistentVolume {
	volumes, _ := b.volumes.List(labels.Everything()) // Listing a cache cannot fail.
	return volumes
}

// class returns a storage class, or nil if it does not exist. If the cache lacks it, the API is asked, since it may
// just have been created.
func (b *base) class(ctx context.Context, name string) (*storagev1.StorageClass, error) {
	if class, err := b.classes.Get(name); err == nil || name == "" {
		return class, nil
	}
	return orNil(b.Client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{}))
}

func (b *base) liveVolume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	return orNil(b.Client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{}))
}

// orNil turns NotFound into a nil object.
func orNil[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

func (b *base) updateClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaim, error) {
	return b.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
}

func (b *base) updateClaimStatus(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaim, error) {
	return b.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
}

func (b *base) updateVolume(ctx context.Context, pv *corev1.PersistentVolume) (*corev1.PersistentVolume, error) {
	return b.Client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
}
