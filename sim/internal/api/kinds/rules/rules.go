// Package rules provides the types and helpers for declaring a built-in kind's defaults, validation and table columns.
package rules

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds"
	"github.com/holdfast-etcd/holdfast/sim/internal/api/kinds/check"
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
	// AnyFinalizer accepts a finalizer that has no domain.
	AnyFinalizer bool
	Name         apivalidation.ValidateNameFunc

	// Create and Update adjust an object after mutating admission.
	Create func(T)
	Update func(obj, old T, subresource string)
	// The group's types validate every write. ValidateCreate adds to that for a creation, ValidateUpdate for an update of
	// the object, and ValidateStatus for one of its status. Each is given the field of the whole object.
	ValidateCreate func(check.Field, T)
	ValidateUpdate func(f check.Field, obj, old T)
	ValidateStatus func(f check.Field, obj, old T)
	// Grace, if set, makes deletion graceful. It returns the grace period in seconds, given the one in the delete
	// request, if any.
	Grace func(obj T, requested *int64) int64

	Fields  func(T) fields.Set
	Columns []Column[T]
	// Adjust, if set, lets Install change the Resource in ways that the other fields cannot express.
	Adjust func(*kinds.Resource)
}

// Install applies the rules to a resource.
func (k Kind[T]) Install(r *kinds.Resource, types *check.Table) {
	r.ShortNames = k.ShortNames
	if k.InAll {
		r.Categories = []string{"all"}
	}
	if k.StoredOnly {
		r.Warning = storedOnlyWarning(r)
	}
	r.Normalize = func(obj store.Object) ([]string, error) {
		types.Default(obj)
		return nil, nil
	}
	r.Strategy = func(subresource string) rest.RESTCreateUpdateStrategy {
		return strategy[T]{ObjectTyper: kinds.Scheme(), NameGenerator: names.SimpleNameGenerator, kind: &k, types: types, resource: r, subresource: subresource}
	}
	r.Fields = func(obj store.Object) fields.Set {
		if k.Fields == nil {
			return nil
		}
		return k.Fields(obj.(T))
	}
	r.Table = Printer(k.Columns)
	r.FieldManager = kinds.FieldManagers(r, builtinTypes{})
	if k.Adjust != nil {
		k.Adjust(r)
	}
}

// strategy adapts a Kind to the interfaces that k8s.io/apiserver's helpers take.
type strategy[T store.Object] struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind        *Kind[T]
	types       *check.Table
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

// desired returns the top-level fields of obj that count towards its generation: all but its metadata and status.
func desired(obj runtime.Object) (parts []any) {
	for member, value := range reflect.ValueOf(obj).Elem().Fields() {
		if !member.Anonymous && member.Name != "Status" {
			parts = append(parts, value.Interface())
		}
	}
	return parts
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
	} else if s.subresource != "status" && s.subresource != "approval" && s.hasStatus() {
		part(obj, "Status").Set(part(old, "Status"))
	}
	if s.kind.Update != nil {
		s.kind.Update(obj.(T), old.(T), s.subresource)
	}
	if s.kind.Generation && !equality.Semantic.DeepEqual(desired(obj), desired(old)) {
		obj.(T).SetGeneration(old.(T).GetGeneration() + 1)
	}
}

func (s strategy[T]) Validate(_ context.Context, obj runtime.Object) field.ErrorList {
	name := s.kind.Name
	if name == nil {
		name = apivalidation.NameIsDNSSubdomain
	}
	f := s.types.Root()
	f.Add(apivalidation.ValidateObjectMetaAccessor(obj.(T), s.resource.Namespaced, name, field.NewPath("metadata"))...)
	s.validateFinalizers(f, obj.(T))
	f.Walk(obj)
	if s.kind.KeepStatus {
		f.At("status").Walk(part(obj, "Status").Addr().Interface())
	}
	if s.kind.ValidateCreate != nil {
		s.kind.ValidateCreate(f, obj.(T))
	}
	return f.Errors()
}

// Finalizer is the rule that a finalizer has a domain, or is one of Kubernetes' own.
var Finalizer = check.Matches(func(name string) bool {
	return strings.Contains(name, "/") || slices.Contains([]string{"kubernetes", metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}, name)
}, "name is neither a standard finalizer name nor is it fully qualified")

func (s strategy[T]) validateFinalizers(f check.Field, obj T) {
	if !s.kind.AnyFinalizer {
		f.At("metadata.finalizers").Is(obj.GetFinalizers(), Finalizer)
	}
}

func (s strategy[T]) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	f, more := s.types.Root(), s.kind.ValidateUpdate
	s.validateFinalizers(f, obj.(T))
	if s.subresource == "status" {
		f.At("status").Walk(part(obj, "Status").Addr().Interface())
		more = s.kind.ValidateStatus
	} else {
		f.Walk(obj)
	}
	if more != nil {
		more(f, obj.(T), old.(T))
	}
	return f.Errors()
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

// Group holds the rules of one API group.
type Group struct {
	Kinds Kinds
	// Types has the defaults and validation of the group's Go types.
	Types []check.Entry
}

// Kinds holds the rules of several kinds, each under its resource's name, such as "deployments.apps".
type Kinds map[string]interface {
	Install(*kinds.Resource, *check.Table)
}

// AnyName accepts every name. The check that all kinds share still applies: a name must fit in a URL path.
func AnyName(string, bool) []string { return nil }

// Plain is a Kind whose rules do not depend on the object's Go type.
type Plain = Kind[store.Object]

// StoredOnly returns the rules of a kind that no controller of the simulator acts on.
func StoredOnly(shortNames ...string) Plain { return Plain{StoredOnly: true, ShortNames: shortNames} }
