package live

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

// annotationPaused is on an old object whose spec.paused was set by `start`.
const annotationPaused = "etcd.holdfast.dev/paused-for-migration"

// freezeName is unique, since the name of a namespace has no dot.
func (m *Migrator) freezeName() string { return "holdfast-freeze." + m.Namespace + "." + m.Name }

// freezeObjects refuse every change of the old object, until its namespace is deleted. They go with that namespace.
func (m *Migrator) freezeObjects(ctx context.Context) ([]client.Object, error) {
	var namespace corev1.Namespace
	err := m.Client.Get(ctx, client.ObjectKey{Name: m.Namespace}, &namespace)
	meta := metav1.ObjectMeta{
		Name: m.freezeName(), Labels: map[string]string{"app.kubernetes.io/managed-by": "holdfast"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}},
	}
	policy := &admission.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admission.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admission.Fail),
		MatchConstraints: &admission.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: m.Namespace}},
			ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
				Operations: []admission.OperationType{admission.Update, admission.Delete},
				Rule:       admission.Rule{APIGroups: []string{string(m.from)}, APIVersions: []string{"*"}, Resources: []string{"etcdclusters", "etcdclusters/status"}},
			}}},
		},
		// resourceNames would let the deletion of a collection through.
		MatchConditions: []admission.MatchCondition{{Name: "cluster", Expression: fmt.Sprintf("oldObject.metadata.name == %q", m.Name)}},
		Validations: []admission.Validation{{
			Expression: "has(namespaceObject.metadata.deletionTimestamp)", Reason: new(metav1.StatusReasonForbidden),
			Message: fmt.Sprintf("this cluster is migrating to Holdfast, and is frozen until %s or `revert`", m.command("finish")),
		}},
	}}
	binding := &admission.ValidatingAdmissionPolicyBinding{ObjectMeta: *meta.DeepCopy(), Spec: admission.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admission.ValidationAction{admission.Deny},
	}}
	return []client.Object{policy, binding}, err
}

// exists reads an object into a copy of it.
func (m *Migrator) exists(ctx context.Context, o client.Object) (bool, error) {
	err := m.Client.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	return err == nil, client.IgnoreNotFound(err)
}

func (m *Migrator) freeze(ctx context.Context) error {
	objects, err := m.freezeObjects(ctx)
	if err != nil {
		return err
	}
	if err := m.pause(ctx); err != nil {
		return err
	}
	for _, o := range objects {
		found, err := m.exists(ctx, o)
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
	m.say("Froze the old object with the ValidatingAdmissionPolicy %s: a write and a deletion were both refused.", m.freezeName())
	return nil
}

func (m *Migrator) unfreeze(ctx context.Context) error {
	meta := metav1.ObjectMeta{Name: m.freezeName()}
	for _, o := range []client.Object{&admission.ValidatingAdmissionPolicyBinding{ObjectMeta: meta}, &admission.ValidatingAdmissionPolicy{ObjectMeta: meta}} {
		found, err := m.exists(ctx, o)
		if found {
			err = client.IgnoreNotFound(m.Client.Delete(ctx, o))
		}
		if err != nil {
			return err
		}
	}
	if m.old == nil {
		return nil
	}
	return m.awaitFreeze(ctx, false)
}

// awaitFreeze tries dry runs, since a policy comes into force, and out of it, some time after it is written.
func (m *Migrator) awaitFreeze(ctx context.Context, frozen bool) error {
	what := map[bool]string{true: "the freeze to hold", false: "the freeze to end"}[frozen]
	return m.poll(ctx, what, func() (bool, error) {
		for _, err := range []error{
			m.Client.Patch(ctx, m.old.DeepCopy(), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll),
			m.Client.Delete(ctx, m.old.DeepCopy(), client.DryRunAll, client.PropagationPolicy(metav1.DeletePropagationOrphan)),
		} {
			refused := err != nil && strings.Contains(err.Error(), "'"+m.freezeName()+"'")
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

func (m *Migrator) paused() bool {
	if m.old == nil || m.from != legacy.CoreOS {
		return false
	}
	paused, _, _ := unstructured.NestedBool(m.old.Object, "spec", "paused")
	return paused
}

// pause keeps a CoreOS operator that comes back by mishap from removing our members.
func (m *Migrator) pause(ctx context.Context) error {
	if m.from != legacy.CoreOS || m.paused() {
		return nil
	}
	err := m.setPaused(ctx, `"true"`, "true")
	if err != nil && strings.Contains(err.Error(), "'"+m.freezeName()+"'") {
		return nil // The object was made again under the freeze.
	}
	return err
}

func (m *Migrator) unpause(ctx context.Context) error {
	if m.old.GetAnnotations()[annotationPaused] == "" {
		return nil
	}
	return m.setPaused(ctx, "null", "null")
}

func (m *Migrator) setPaused(ctx context.Context, annotation, paused string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}},"spec":{"paused":%s}}`, annotationPaused, annotation, paused)
	return m.Client.Patch(ctx, m.old, client.RawPatch(types.MergePatchType, patch))
}
