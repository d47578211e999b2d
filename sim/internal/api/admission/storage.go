package admission

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

var classes = storagev1.Resource("storageclasses")

// prepareStorage adds the protection finalizer to new PVCs and PVs, and the default StorageClass to a PVC that names
// none.
func (c *Chain) prepareStorage(_ context.Context, req *Request) error {
	if req.Operation != admissionv1.Create {
		return nil
	}
	switch obj := req.Object.(type) {
	case *corev1.PersistentVolume:
		protect(obj, "kubernetes.io/pv-protection")
	case *corev1.PersistentVolumeClaim:
		protect(obj, "kubernetes.io/pvc-protection")
		if obj.Spec.StorageClassName == nil {
			obj.Spec.StorageClassName = kinds.DefaultClass(store.All[*storagev1.StorageClass](c.store, classes, ""))
		}
	}
	return nil
}

func protect(obj store.Object, finalizer string) {
	if !slices.Contains(obj.GetFinalizers(), finalizer) {
		obj.SetFinalizers(append(obj.GetFinalizers(), finalizer))
	}
}

func (c *Chain) claimExpansion(_ context.Context, req *Request) error {
	claim, ok := req.Object.(*corev1.PersistentVolumeClaim)
	if !ok || req.Operation != admissionv1.Update {
		return nil
	}
	old := req.Old.(*corev1.PersistentVolumeClaim)
	if claim.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	class, ok := store.Find[*storagev1.StorageClass](c.store, classes, "", ptr.Deref(old.Spec.StorageClassName, ""))
	if !ok || !ptr.Deref(class.AllowVolumeExpansion, false) {
		return req.forbidden("only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
	}
	return nil
}
