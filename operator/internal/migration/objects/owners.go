package objects

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-etcd/holdfast/operator/api/v1alpha1"
	"github.com/holdfast-etcd/holdfast/operator/internal/kube/action"
	"github.com/holdfast-etcd/holdfast/operator/internal/migration/legacy"
)

// The admission policy that freezes the old object does not stop it from being deleted along with its CRD. So `migrate
// start` removes its owner references from all dependents, and the garbage collector then deletes nothing with it.

// annotationPrevious holds a [previous], as JSON. It is written in the same patch as the change that it can undo.
const annotationPrevious = "etcd.holdfast.dev/before-migration"

// previous records what an object had before `migrate start` changed it.
type previous struct {
	Version int                    `json:"version"`
	Cluster string                 `json:"cluster"`
	Owner   *metav1.OwnerReference `json:"owner,omitempty"`
	// Service holds the earlier values of the Service's fields that the operator changes.
	Service *corev1.ServiceSpec `json:"service,omitempty"`
}

// Dependent is an object in the cluster's namespace that an old operator may have made. A Service is read in full, and
// any other kind only as metadata.
type Dependent struct {
	Kind string
	client.Object
}

func (d Dependent) String() string { return d.Kind + " " + d.GetName() }

// Dependents lists all that an old operator may have made. Services come first: in a revert they must select the pods
// by the old labels before this operator's labels are removed.
func (m *Pair) Dependents(ctx context.Context) ([]Dependent, error) {
	core := corev1.SchemeGroupVersion.WithKind
	var all []Dependent
	for _, kind := range []schema.GroupVersionKind{
		core("Service"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"), core("Pod"), core("PersistentVolumeClaim"), core("ConfigMap"), core("Secret"),
	} {
		var list client.ObjectList = &corev1.ServiceList{}
		if kind.Kind != "Service" {
			list = &metav1.PartialObjectMetadataList{}
			list.GetObjectKind().SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		}
		if err := m.Client.List(ctx, list, client.InNamespace(m.Namespace)); err != nil {
			return nil, err
		}
		_ = meta.EachListItem(list, func(o runtime.Object) error {
			o.GetObjectKind().SetGroupVersionKind(kind)
			all = append(all, Dependent{kind.Kind, o.(client.Object)})
			return nil
		})
	}
	return all, nil
}

// patchDependents calls change on a copy of each dependent, patches those that it has changed, and returns them.
func (m *Pair) patchDependents(ctx context.Context, change func(Dependent) error) (changed []Dependent, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		all, err := m.Dependents(ctx)
		for _, d := range all {
			next := Dependent{d.Kind, d.DeepCopyObject().(client.Object)}
			if err := change(next); err != nil {
				return err
			}
			if equality.Semantic.DeepEqual(d.Object, next.Object) {
				continue
			}
			if err := client.IgnoreNotFound(m.Patch(ctx, d.Object, next.Object)); err != nil {
				return err
			}
			changed = append(changed, d)
		}
		return err
	})
	return changed, err
}

// OwnedByOld says whether an owner reference points at the old object.
func (m *Pair) OwnedByOld(ref metav1.OwnerReference) bool { return ref.UID == m.Old.GetUID() }

// shared reports whether both the old and the new members use an object. `migrate start` gives such an object the
// cluster label.
func (m *Pair) shared(d Dependent, migration legacy.Migration) bool {
	return !m.From.InPlace() && (m.IsService(d) || d.Kind == "Pod" && migration.Peers[d.GetName()] != "")
}

// IsService says whether an object is one of the old cluster's Services, which the new cluster takes over.
func (m *Pair) IsService(d Dependent) bool {
	return d.Kind == "Service" && (d.GetName() == m.Name || !m.From.InPlace() && d.GetName() == m.ClientService())
}

func (m *Pair) previousOf(d Dependent) (before previous, ok bool, err error) {
	text := d.GetAnnotations()[annotationPrevious]
	if text == "" {
		return before, false, nil
	}
	if err := json.Unmarshal([]byte(text), &before); err != nil || before.Version != legacy.Version {
		return before, false, fmt.Errorf("%s has an annotation %s that this plugin cannot read: use the plugin that ran `start`", d, annotationPrevious)
	}
	return before, before.Cluster == m.Name, nil
}

// RemoveOwner removes the old object's owner reference from its dependents, and labels those that old and new members
// share. It records on each what [Pair.RestoreOwner] needs to undo that.
func (m *Pair) RemoveOwner(ctx context.Context, migration legacy.Migration) error {
	changed, err := m.patchDependents(ctx, func(d Dependent) error {
		refs := d.GetOwnerReferences()
		owner := slices.IndexFunc(refs, m.OwnedByOld)
		if owner < 0 && (!m.shared(d, migration) || m.Owns(d)) {
			return nil
		}
		before := previous{Version: legacy.Version, Cluster: m.Name}
		if owner >= 0 {
			before.Owner = new(refs[owner])
			d.SetOwnerReferences(slices.Delete(refs, owner, owner+1))
		}
		if m.shared(d, migration) {
			d.SetLabels(m.WithClusterLabel(d.GetLabels()))
		}
		if s, ok := d.Object.(*corev1.Service); ok && m.shared(d, migration) {
			before.Service = &corev1.ServiceSpec{Selector: s.Spec.Selector, Ports: s.Spec.Ports, PublishNotReadyAddresses: s.Spec.PublishNotReadyAddresses}
		}
		text, err := json.Marshal(before)
		annotations := map[string]string{annotationPrevious: string(text)}
		maps.Insert(annotations, maps.All(without(d.GetAnnotations(), annotationPrevious)))
		d.SetAnnotations(annotations)
		return err
	})
	m.listObjects("Took from the old object, so that nothing can go with it:", changed)
	return err
}

// RestoreOwner undoes [Pair.RemoveOwner]. It uses the old object's present UID, since that may have been recreated.
func (m *Pair) RestoreOwner(ctx context.Context) error {
	changed, err := m.patchDependents(ctx, func(d Dependent) error {
		before, ok, err := m.previousOf(d)
		if !ok && m.IsService(d) && m.Owns(d) {
			// The Service was deleted meanwhile, and the operator has made this one.
			before.Owner, before.Service = metav1.NewControllerRef(m.Old, m.From.Kind()), d.Object.(*corev1.Service).Spec.DeepCopy()
			before.Service.Selector = m.From.Selector(m.Name)
			d.SetLabels(m.From.Selector(m.Name))
		} else if !ok {
			return err
		}
		if before.Owner != nil && !slices.ContainsFunc(d.GetOwnerReferences(), m.OwnedByOld) {
			before.Owner.UID = m.Old.GetUID()
			// The CoreOS operator looks only at the first owner.
			d.SetOwnerReferences(slices.Insert(d.GetOwnerReferences(), 0, *before.Owner))
		}
		if s, ok := d.Object.(*corev1.Service); ok && before.Service != nil {
			s.Spec.Selector, s.Spec.Ports, s.Spec.PublishNotReadyAddresses = before.Service.Selector, before.Service.Ports, before.Service.PublishNotReadyAddresses
		}
		d.SetLabels(without(d.GetLabels(), v1alpha1.LabelCluster))
		d.SetAnnotations(without(d.GetAnnotations(), annotationPrevious))
		return nil
	})
	m.listObjects("Gave back to the old object:", changed)
	return err
}

// CleanUp deletes what only the old pods needed, and leaves whatever holds data or keys.
func (m *Pair) CleanUp(ctx context.Context) error {
	changed, err := m.patchDependents(ctx, func(d Dependent) error {
		switch _, ok, err := m.previousOf(d); {
		case !ok || d.GetDeletionTimestamp() != nil:
			return err
		case d.Kind == "Pod", d.Kind == "ConfigMap" && d.GetName() == m.Name+"-state":
			return action.Delete{Object: d.Object, AnyVersion: true}.Do(ctx, m.Client)
		}
		d.SetAnnotations(without(d.GetAnnotations(), annotationPrevious))
		return nil
	})
	m.listObjects("Left for you to delete, since the cluster does not use them:", slices.DeleteFunc(changed, m.stillUsed))
	return err
}

func (m *Pair) stillUsed(d Dependent) bool {
	if names := m.Migration.TLS; names != nil && d.Kind == "Secret" {
		return slices.Contains([]string{names.Peer, names.Server, names.Client}, d.GetName())
	}
	return m.Owns(d)
}

func (m *Pair) listObjects(what string, objects []Dependent) {
	if len(objects) > 0 {
		m.Say("%s %s.", what, Join(objects))
	}
}

// Join lists the objects' kinds and names for a message.
func Join(objects []Dependent) string {
	var names []string
	for _, d := range objects {
		names = append(names, d.String())
	}
	return strings.Join(names, ", ")
}

func without(values map[string]string, key string) map[string]string {
	delete(values, key)
	return values
}
