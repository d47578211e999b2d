package objects

import (
	"context"
	"fmt"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// AnnotationPaused marks an older operator's cluster object on which `migrate start` has set spec.paused.
const AnnotationPaused = "etcd.holdfast.dev/paused-for-migration"

// FreezeName returns the name of the admission policy that freezes the old object, and of its binding. It is unique,
// since the name of a namespace has no dot.
func (m *Pair) FreezeName() string { return "holdfast-freeze." + m.Namespace + "." + m.Name }

// FreezeObjects builds the ValidatingAdmissionPolicy and the binding that refuse every change of the old object, unless
// its namespace is being deleted. They are owned by that namespace, and so go with it.
func (m *Pair) FreezeObjects(ctx context.Context) ([]client.Object, error) {
	var namespace corev1.Namespace
	err := m.Client.Get(ctx, client.ObjectKey{Name: m.Namespace}, &namespace)
	meta := metav1.ObjectMeta{
		Name: m.FreezeName(), Labels: map[string]string{"app.kubernetes.io/managed-by": "holdfast"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}},
	}
	policy := &admission.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admission.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admission.Fail),
		MatchConstraints: &admission.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: m.Namespace}},
			ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
				Operations: []admission.OperationType{admission.Update, admission.Delete},
				Rule:       admission.Rule{APIGroups: []string{string(m.From)}, APIVersions: []string{"*"}, Resources: []string{"etcdclusters", "etcdclusters/status"}},
			}}},
		},
		// The object is matched by a condition, because resourceNames would let the deletion of a whole collection
		// through.
		MatchConditions: []admission.MatchCondition{{Name: "cluster", Expression: fmt.Sprintf("oldObject.metadata.name == %q", m.Name)}},
		Validations: []admission.Validation{{
			Expression: "has(namespaceObject.metadata.deletionTimestamp)", Reason: new(metav1.StatusReasonForbidden),
			Message: fmt.Sprintf("this cluster is migrating to Holdfast, and is frozen until %s or `revert`", m.Command("finish")),
		}},
	}}
	binding := &admission.ValidatingAdmissionPolicyBinding{ObjectMeta: *meta.DeepCopy(), Spec: admission.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admission.ValidationAction{admission.Deny},
	}}
	return []client.Object{policy, binding}, err
}

// Exists says whether an object of this kind and name exists. It does not change its argument.
func (m *Pair) Exists(ctx context.Context, o client.Object) (bool, error) {
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	return err == nil, client.IgnoreNotFound(err)
}

// Freeze makes the API server refuse every change and deletion of the old object, and waits until it does. It first
// pauses a CoreOS cluster.
func (m *Pair) Freeze(ctx context.Context) error {
	objects, err := m.FreezeObjects(ctx)
	if err != nil {
		return err
	}
	if err := m.pause(ctx); err != nil {
		return err
	}
	for _, o := range objects {
		found, err := m.Exists(ctx, o)
		if err == nil && !found {
			err = m.Client.Create(ctx, o)
		}
		if err != nil {
			return err
		}
	}
	if err := m.awaitFreeze(ctx, true); err != nil {
		return err
	}
	m.Say("Froze the old object with the ValidatingAdmissionPolicy %s: a write and a deletion were both refused.", m.FreezeName())
	return nil
}

// Unfreeze deletes the admission policy and its binding, and waits until the old object can be changed again.
func (m *Pair) Unfreeze(ctx context.Context) error {
	meta := metav1.ObjectMeta{Name: m.FreezeName()}
	for _, o := range []client.Object{&admission.ValidatingAdmissionPolicyBinding{ObjectMeta: meta}, &admission.ValidatingAdmissionPolicy{ObjectMeta: meta}} {
		found, err := m.Exists(ctx, o)
		if found {
			err = client.IgnoreNotFound(m.Client.Delete(ctx, o))
		}
		if err != nil {
			return err
		}
	}
	if m.Old == nil {
		return nil
	}
	return m.awaitFreeze(ctx, false)
}

// awaitFreeze waits until dry runs show that the freeze is, or is no longer, in force. A policy takes effect only some
// time after it is written or deleted.
func (m *Pair) awaitFreeze(ctx context.Context, frozen bool) error {
	what := map[bool]string{true: "the freeze to hold", false: "the freeze to end"}[frozen]
	return m.Poll(ctx, what, func() (bool, error) {
		for _, err := range []error{
			m.Client.Patch(ctx, m.Old.DeepCopy(), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll),
			m.Client.Delete(ctx, m.Old.DeepCopy(), client.DryRunAll, client.PropagationPolicy(metav1.DeletePropagationOrphan)),
		} {
			refused := err != nil && strings.Contains(err.Error(), "'"+m.FreezeName()+"'")
			if err != nil && !refused && (frozen || !apierrors.IsNotFound(err)) {
				return false, err
			}
			if refused != frozen {
				return false, nil
			}
		}
		return true, nil
	})
}

// Paused says whether the old object is a CoreOS cluster with spec.paused set.
func (m *Pair) Paused() bool {
	if m.Old == nil || m.From != legacy.CoreOS {
		return false
	}
	paused, _, _ := unstructured.NestedBool(m.Old.Object, "spec", "paused")
	return paused
}

// pause sets spec.paused on a CoreOS cluster, so that its operator does not remove the new members if it is started
// again by accident.
func (m *Pair) pause(ctx context.Context) error {
	if m.From != legacy.CoreOS || m.Paused() {
		return nil
	}
	err := m.setPaused(ctx, `"true"`, "true")
	if err != nil && strings.Contains(err.Error(), "'"+m.FreezeName()+"'") {
		return nil // The old object was recreated while frozen.
	}
	return err
}

// Unpause removes spec.paused from the old object, if it was the migration that set it.
func (m *Pair) Unpause(ctx context.Context) error {
	if m.Old.GetAnnotations()[AnnotationPaused] == "" {
		return nil
	}
	return m.setPaused(ctx, "null", "null")
}

func (m *Pair) setPaused(ctx context.Context, annotation, paused string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}},"spec":{"paused":%s}}`, AnnotationPaused, annotation, paused)
	return m.Client.Patch(ctx, m.Old, client.RawPatch(types.MergePatchType, patch))
}
