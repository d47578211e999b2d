package statefulset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

func (p *setSync) createPod(ctx context.Context, ordinal int) error {
	revision := p.update
	if p.rolling() && ordinal < p.firstUpdated() {
		revision = p.current
	}
	template, err := templateOf(revision)
	if err != nil {
		return err
	}
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: p.podName(ordinal), GenerateName: p.set.Name + "-", Annotations: template.Annotations, Finalizers: template.Finalizers,
		Labels: labels.Merge(template.Labels, labels.Set{appsv1.StatefulSetRevisionLabel: revision.Name}),
	}}
	pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, p.set.Spec.ServiceName
	p.identify(pod, ordinal)
	if err := p.setOwned(ctx, pod, true); err != nil {
		return err
	}
	pods := p.Client.CoreV1().Pods(p.set.Namespace)
	// The cache may lack a pod that the last sync created. Checking first avoids a create that must fail, which tests
	// would still see as a write.
	if _, err := pods.Get(ctx, pod.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return errors.Join(err, fmt.Errorf("the name of pod %s is taken", pod.Name))
	}
	if err := p.createClaims(ctx, ordinal); err != nil {
		return p.record("Create", pod, err)
	}
	created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err == nil {
		p.pods[ordinal] = created
	}
	return p.record("Create", pod, err)
}

// identify gives a pod the labels and the PVC volumes of its ordinal.
func (p *setSync) identify(pod *corev1.Pod, ordinal int) {
	pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)})
	for _, template := range slices.Backward(p.set.Spec.VolumeClaimTemplates) {
		named := func(v corev1.Volume) bool { return v.Name == template.Name }
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.claimName(template, ordinal)}
		if i := slices.IndexFunc(pod.Spec.Volumes, named); i < 0 || !equality.Semantic.DeepEqual(pod.Spec.Volumes[i].PersistentVolumeClaim, source) {
			pod.Spec.Volumes = slices.Insert(slices.DeleteFunc(pod.Spec.Volumes, named), 0,
				corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
		}
	}
}

// updatePod repairs a pod's labels and PVC volumes. Like the real controller, it tries to add a missing PVC volume to
// an adopted pod, though no API server allows that.
func (p *setSync) updatePod(ctx context.Context, ordinal int, pod *corev1.Pod) error {
	wanted := pod.DeepCopy()
	p.identify(wanted, ordinal)
	changed := !equality.Semantic.DeepEqual(wanted, pod)
	if changed || pod.Status.Phase == corev1.PodPending {
		if err := p.createClaims(ctx, ordinal); err != nil {
			return p.record("Update", pod, err)
		}
	}
	if changed {
		_, err := p.Client.CoreV1().Pods(pod.Namespace).Update(ctx, wanted, metav1.UpdateOptions{})
		if err := p.record("Update", pod, err); err != nil {
			return err
		}
	}
	return p.ownClaims(ctx, ordinal, pod)
}

func (p *setSync) deletePod(ctx context.Context, pod *corev1.Pod) error {
	// The preconditions keep a sync on a stale cache from deleting a pod that has changed.
	err := p.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion},
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return p.record("Delete", pod, err)
}

// record emits the Event that says whether a write to a pod succeeded, and returns err.
func (p *setSync) record(verb string, pod *corev1.Pod, err error) error {
	what := fmt.Sprintf("%s Pod %s in StatefulSet %s", strings.ToLower(verb), pod.Name, p.set.Name)
	if err == nil {
		p.Recorder.Event(p.set, corev1.EventTypeNormal, "Successful"+verb, what+" successful")
	} else if !apierrors.IsConflict(err) {
		p.Recorder.Eventf(p.set, corev1.EventTypeWarning, "Failed"+verb, "%s failed error: %v", what, err)
	}
	return err
}

func (p *setSync) claimName(template corev1.PersistentVolumeClaim, ordinal int) string {
	return template.Name + "-" + p.podName(ordinal)
}

// createClaims creates the missing PVCs of an ordinal, and leaves existing ones as they are.
func (p *setSync) createClaims(ctx context.Context, ordinal int) error {
	claims := p.Client.CoreV1().PersistentVolumeClaims(p.set.Namespace)
	for _, template := range p.set.Spec.VolumeClaimTemplates {
		name := p.claimName(template, ordinal)
		claim, err := p.claims.PersistentVolumeClaims(p.set.Namespace).Get(name)
		// Before creating a pod, read the PVC from the API, since the cache may still hold one that has been deleted.
		if err != nil || p.pods[ordinal] == nil {
			claim, err = claims.Get(ctx, name, metav1.GetOptions{})
		}
		switch {
		case apierrors.IsNotFound(err):
			if err := p.checkSetExists(ctx); err != nil {
				return err
			}
			claim = &corev1.PersistentVolumeClaim{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
				Name: name, Labels: labels.Merge(template.Labels, p.set.Spec.Selector.MatchLabels), Annotations: template.Annotations,
				Finalizers: template.Finalizers, OwnerReferences: append(slices.Clone(template.OwnerReferences), p.claimOwners(ordinal, nil)...),
			}}
			if _, err := claims.Create(ctx, claim, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("failed to create PVC %s: %w", name, err)
			}
			p.Recorder.Eventf(p.set, corev1.EventTypeNormal, "SuccessfulCreate", "create Claim %s Pod %s in StatefulSet %s success", name, p.podName(ordinal), p.set.Name)
		case err != nil:
			return err
		case claim.DeletionTimestamp != nil:
			return fmt.Errorf("pvc %s is being deleted", name)
		case p.pods[ordinal] == nil && slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool {
			return ref.Kind == "Pod" && ref.Name == p.podName(ordinal)
		}):
			return fmt.Errorf("pvc %s belongs to a pod that was scaled away, and is yet to be collected", name)
		}
	}
	return nil
}

// claimOwners returns the owner references that persistentVolumeClaimRetentionPolicy requires on an ordinal's PVCs. pod
// may be nil for an ordinal that is not being scaled away.
func (p *setSync) claimOwners(ordinal int, pod *corev1.Pod) []metav1.OwnerReference {
	switch policy := ptr.Deref(p.set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{}); {
	case policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && !p.wanted(ordinal):
		return []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}
	case policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType:
		return []metav1.OwnerReference{*metav1.NewControllerRef(p.set, setKind)}
	}
	return nil
}

// ownClaims sets the owner references that the PVC retention policy requires on a pod's PVCs. It skips a PVC that has
// some other controller.
func (p *setSync) ownClaims(ctx context.Context, ordinal int, pod *corev1.Pod) error {
	for _, template := range p.set.Spec.VolumeClaimTemplates {
		claim, err := p.claims.PersistentVolumeClaims(pod.Namespace).Get(p.claimName(template, ordinal))
		if err != nil {
			continue
		}
		refs := without(without(claim.OwnerReferences, setKind.Kind, p.set.Name), "Pod", pod.Name)
		if !slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) }) {
			refs = append(refs, p.claimOwners(ordinal, pod)...)
		}
		if equality.Semantic.DeepEqual(refs, claim.OwnerReferences) {
			continue
		}
		if err := p.checkSetExists(ctx); err != nil {
			return err
		}
		claim = claim.DeepCopy()
		claim.OwnerReferences = refs
		if _, err := p.Client.CoreV1().PersistentVolumeClaims(pod.Namespace).Update(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}
