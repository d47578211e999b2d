package volume

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

type protection struct{ base }

// NewProtection returns the controller that manages the protection finalizers, which block the deletion of a PVC while
// a pod uses it, and of a PV while it is bound.
func NewProtection(env controller.Env) controller.Runner {
	p := &protection{}
	p.init(env, p.syncClaim, p.syncVolume)
	controller.OnChange(env.Informers.Core().V1().Pods().Informer(), func(pod *corev1.Pod) {
		for _, name := range disk.ClaimNames(pod) {
			p.Add(cache.NewObjectName(pod.Namespace, name))
		}
	})
	return p
}

func (p *protection) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	needed := claim.DeletionTimestamp == nil
	if !needed {
		// Pods are listed from the API, since a cache could lack one that has just been scheduled.
		pods, err := p.Client.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		needed = slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" && disk.Uses(&pod, claim.Name) })
	}
	if !setFinalizer(&claim.ObjectMeta, disk.ClaimProtection, needed) {
		return nil
	}
	_, err := orNil(p.updateClaim(ctx, claim))
	return err
}

func (p *protection) syncVolume(ctx context.Context, pv *corev1.PersistentVolume) error {
	if !setFinalizer(&pv.ObjectMeta, disk.VolumeProtection, pv.DeletionTimestamp == nil || pv.Status.Phase == corev1.VolumeBound) {
		return nil
	}
	_, err := orNil(p.updateVolume(ctx, pv))
	return err
}

// setFinalizer adds or removes a finalizer, and reports whether that changed anything. An object that is being deleted
// can gain no finalizer.
func setFinalizer(meta *metav1.ObjectMeta, name string, needed bool) bool {
	switch i := slices.Index(meta.Finalizers, name); {
	case i >= 0 && !needed:
		meta.Finalizers = slices.Delete(meta.Finalizers, i, i+1)
	case i < 0 && needed && meta.DeletionTimestamp == nil:
		meta.Finalizers = append(meta.Finalizers, name)
	default:
		return false
	}
	return true
}
