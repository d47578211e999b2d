package render

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClaimOfSet returns the PVC that the StatefulSet controller would create for the ordinal. The set must have a claim
// template.
func (n Names) ClaimOfSet(set *appsv1.StatefulSet, ordinal int) *corev1.PersistentVolumeClaim {
	template := set.Spec.VolumeClaimTemplates[0].DeepCopy()
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: n.Claim(ordinal), Labels: overlay(template.Labels, set.Spec.Selector.MatchLabels), Annotations: template.Annotations},
		Spec:       template.Spec,
	}
}

// PodOfSet returns the pod that the StatefulSet controller would create for the ordinal. The set must have a claim
// template.
func (n Names) PodOfSet(set *appsv1.StatefulSet, ordinal int) *corev1.Pod {
	template, name := set.Spec.Template.DeepCopy(), n.Pod(ordinal)
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: n.Namespace, Name: name, Annotations: template.Annotations,
		Labels: overlay(template.Labels, map[string]string{
			appsv1.StatefulSetPodNameLabel: name, appsv1.PodIndexLabel: strconv.Itoa(ordinal), appsv1.StatefulSetRevisionLabel: set.Status.UpdateRevision,
		}),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: set.Name, UID: set.UID, Controller: new(true)}},
	}}
	pod.Spec.Hostname, pod.Spec.Subdomain = name, set.Spec.ServiceName
	pod.Spec.Volumes = slices.Insert(pod.Spec.Volumes, 0, corev1.Volume{
		Name: DataVolume, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: n.Claim(ordinal)}},
	})
	return pod
}
