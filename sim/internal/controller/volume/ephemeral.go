package volume

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/holdfast-etcd/holdfast/sim/internal/controller"
	"github.com/holdfast-etcd/holdfast/sim/internal/disk"
)

// NewEphemeral returns the controller that makes a PVC, owned by the pod, for each ephemeral volume.
func NewEphemeral(env controller.Env) controller.Runner {
	pods := env.Informers.Core().V1().Pods()
	lister := pods.Lister()
	queue := controller.NewQueue(env, func(ctx context.Context, key cache.ObjectName) error {
		pod, err := lister.Pods(key.Namespace).Get(key.Name)
		if err != nil || pod.DeletionTimestamp != nil {
			return nil
		}
		return createEphemeralClaims(ctx, env, pod)
	})
	controller.OnChange(pods.Informer(), func(pod *corev1.Pod) {
		if pod.Status.Phase == corev1.PodPending {
			queue.Add(cache.MetaObjectToName(pod))
		}
	})
	return queue
}

func createEphemeralClaims(ctx context.Context, env controller.Env, pod *corev1.Pod) error {
	claims := env.Client.CoreV1().PersistentVolumeClaims(pod.Namespace)
	for _, v := range pod.Spec.Volumes {
		if v.Ephemeral == nil || v.Ephemeral.VolumeClaimTemplate == nil {
			continue
		}
		template := v.Ephemeral.VolumeClaimTemplate
		claim := &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: disk.ClaimName(pod, &v), Labels: template.Labels, Annotations: template.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
		}}
		existing, err := claims.Get(ctx, claim.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			existing, err = claims.Create(ctx, claim, metav1.CreateOptions{})
		}
		if err == nil {
			err = ephemeral.VolumeIsForPod(pod, existing)
		}
		if err != nil {
			env.Recorder.Eventf(pod, corev1.EventTypeWarning, "FailedBinding", "ephemeral volume %s: %v", v.Name, err)
			return err
		}
	}
	return nil
}
