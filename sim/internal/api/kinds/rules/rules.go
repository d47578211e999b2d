// Package rules provides the types and helpers for declaring a built-in kind's defaults, validation and table columns.
package rules

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/store"
)

// Kind holds the defaults, validation and table columns of one built-in kind, whose Go type is T. Every field is
// optional.
type Kind[T store.Object] struct {
	ShortNames []string
	// InAll includes the kind in the output of "kubectl get all".
	InAll bool
	// StoredOnly makes each create request return a warning that no controller of the simulator acts on the kind.
	StoredOnly bool
	// Generation makes metadata.generation increase with each change to the spec.
	Generation bool
	// Upsert lets an update create an object that does not exist.
	Upsert bool
	// RequireVersion refuses an update that has no resourceVersion.
	RequireVersion bool
	// KeepStatus lets a creation set the status.
	KeepStatus bool
	Name       apivalidation.ValidateNameFunc

	Defaults func(T)
	// Create and Update adjust an object after mutating admission.
	Create func(T)
	Update func(obj, old T, subresource string)
	// Validate checks creates and updates, except status updates. ValidateUpdate also checks those updates against the
	// old object. ValidateStatus checks status updates.
	Validate       func(T) field.ErrorList
	ValidateUpdate func(obj, old T) field.ErrorList
	ValidateStatus func(T) field.ErrorList
	// Grace, if set, makes deletion graceful. It returns the grace period in seconds, given the one in the delete
	// request, if any.
	Grace func(obj T, requested *int64) int64

	Fields  func(T) fields.Set
	Columns []Column[T]
	// Adjust, if set, lets Install change the Resource in ways that the other fields cannot express.
	Adjust func(*kinds.Resource)
}

// Install applies the rules to a resource.
func (k Kind[T]) Install(r *kinds.Resource) {
	r.ShortNames = k.ShortNames
	if k.InAll {
		r.Categories = []string{"all"}
	}
	if k.StoredOnly {
		r.Warning = storedOnlyWarning(r)
	}
	r.Normalize = func(obj store.Object) ([]string, error) {
		if k.Defaults != nil {
			k.Defaults(obj.(T))
		}
		return nil, nil
	}
	r.Strategy = func(subresource string) rest.RESTCreateUpdateStrategy {
		return strategy[T]{ObjectTyper: kinds.Scheme(), NameGenerator: names.SimpleNameGenerator, kind: &k, resource: r, subresource: subresource}
	}
	r.Fields = func(obj store.Object) fields.Set {
		if k.Fields == nil {
			return nil
		}
		return k.Fields(obj.(T))
	}
	r.Table = Printer(k.Columns)
	r.FieldManager = kinds.FieldManagers(r, builtinTypes{}, runtime.UnsafeObjectConvertor(kinds.Scheme()))
	if k.Adjust != nil {
		k.Adjust(r)
	}
}

// strategy adapts a Kind to the interfaces that k8s.io/apiserver's helpers take.
type strategy[T store.Object] struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind        *Kind[T]
	resource    *kinds.Resource
	subresource string
}

func (s strategy[T]) NamespaceScoped() bool                         { return s.resource.Namespaced }
func (s strategy[T]) AllowCreateOnUpdate(context.Context) bool      { return s.kind.Upsert }
func (s strategy[T]) AllowUnconditionalUpdate(context.Context) bool { return !s.kind.RequireVersion }
func (s strategy[T]) Canonicalize(runtime.Object)                   {}

func (s strategy[T]) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (s strategy[T]) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

func (s strategy[T]) hasStatus() bool { return slices.Contains(s.resource.Subresources, "status") }

// part returns a top-level field of obj, or the zero Value if it has none.
func part(obj runtime.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func (s strategy[T]) PrepareForCreate(_ context.Context, obj runtime.Object) {
	if s.hasStatus() && !s.kind.KeepStatus {
		part(obj, "Status").SetZero()
	}
	if s.kind.Generation {
		obj.(T).SetGeneration(1)
	}
	if s.kind.Create != nil {
		s.kind.Create(obj.(T))
	}
}

func (s strategy[T]) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	spec, oldSpec := part(obj, "Spec"), part(old, "Spec")
	if s.subresource == "status" && spec.IsValid() {
		spec.Set(oldSpec)
	} else if s.subresource != "status" && s.hasStatus() {
		part(obj, "Status").Set(part(old, "Status"))
	}
	if s.kind.Update != nil {
		s.kind.Update(obj.(T), old.(T), s.subresource)
	}
	if s.kind.Generation && spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), oldSpec.Interface()) {
		obj.(T).SetGeneration(old.(T).GetGeneration() + 1)
	}
}

func (s strategy[T]) Validate(_ context.Context, obj runtime.Object) field.ErrorList {
	name := s.kind.Name
	if name == nil {
		name = apivalidation.NameIsDNSSubdomain
	}
	errs := apivalidation.ValidateObjectMetaAccessor(obj.(T), s.resource.Namespaced, name, field.NewPath("metadata"))
	if s.kind.Validate != nil {
		errs = append(errs, s.kind.Validate(obj.(T))...)
	}
	return errs
}

func (s strategy[T]) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	var errs field.ErrorList
	if s.subresource == "status" {
		if s.kind.ValidateStatus != nil {
			errs = s.kind.ValidateStatus(obj.(T))
		}
		return errs
	}
	if s.kind.Validate != nil {
		errs = s.kind.Validate(obj.(T))
	}
	if s.kind.ValidateUpdate != nil {
		errs = append(errs, s.kind.ValidateUpdate(obj.(T), old.(T))...)
	}
	return errs
}

func (s strategy[T]) CheckGracefulDelete(_ context.Context, obj runtime.Object, options *metav1.DeleteOptions) bool {
	if s.kind.Grace == nil {
		return false
	}
	options.GracePeriodSeconds = new(s.kind.Grace(obj.(T), options.GracePeriodSeconds))
	return true
}

func storedOnlyWarning(r *kinds.Resource) string {
	return fmt.Sprintf("the simulator stores %s, but nothing in it acts on them", r.GroupResource())
}

// Table holds the rules of several kinds, each under its resource's name, such as "deployments.apps".
type Table map[string]interface{ Install(*kinds.Resource) }

// Plain is a Kind whose rules do not depend on the object's Go type.
type Plain = Kind[store.Object]

// StoredOnly returns the rules of a kind that no controller of the simulator acts on.
func StoredOnly(shortNames ...string) Plain { return Plain{StoredOnly: true, ShortNames: shortNames} }

// StoredWorkload is like StoredOnly, for a kind that also has metadata.generation and appears in "kubectl get all".
func StoredWorkload(shortName string) Plain {
	return Plain{StoredOnly: true, ShortNames: []string{shortName}, InAll: true, Generation: true}
}
