package kinds

import (
	"context"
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

	"github.com/holdfast-etcd/holdfast/sim/internal/store"
)

// rules are the particulars of a built-in kind of Go type T. All are optional.
type rules[T store.Object] struct {
	shortNames []string
	inAll      bool // listed by kubectl get all
	inert      bool // stored, with no effect
	generation bool // metadata.generation counts changes of the spec
	upsert     bool // an update may create
	versioned  bool // an update must carry a resourceVersion
	keepStatus bool // a creation may set the status
	name       apivalidation.ValidateNameFunc

	defaults func(T)
	// create and update adjust an object after mutating admission.
	create func(T)
	update func(obj, old T, subresource string)
	// validate applies to every write but that of a status.
	validate       func(T) field.ErrorList
	validateUpdate func(obj, old T) field.ErrorList
	validateStatus func(T) field.ErrorList
	// grace makes deletion graceful. It is given the period that was asked for.
	grace func(obj T, requested *int64) int64

	fields  func(T) fields.Set
	columns []column[T]
	// adjust makes any further change to the resource.
	adjust func(*Resource)
}

func (k rules[T]) install(r *Resource) {
	r.ShortNames = k.shortNames
	if k.inAll {
		r.Categories = []string{"all"}
	}
	if k.inert {
		r.Warning = inertWarning(r)
	}
	r.Normalize = func(obj store.Object) ([]string, error) {
		if k.defaults != nil {
			k.defaults(obj.(T))
		}
		return nil, nil
	}
	r.Strategy = func(subresource string) rest.RESTCreateUpdateStrategy {
		return strategy[T]{ObjectTyper: Scheme(), NameGenerator: names.SimpleNameGenerator, rules: &k, resource: r, subresource: subresource}
	}
	r.Fields = func(obj store.Object) fields.Set {
		if k.fields == nil {
			return nil
		}
		return k.fields(obj.(T))
	}
	r.Table = table(k.columns)
	r.FieldManager = fieldManagers(r, builtinTypes{}, runtime.UnsafeObjectConvertor(Scheme()))
	if k.adjust != nil {
		k.adjust(r)
	}
}

// strategy presents rules in the form that k8s.io/apiserver's helpers take.
type strategy[T store.Object] struct {
	runtime.ObjectTyper
	names.NameGenerator
	*rules[T]
	resource    *Resource
	subresource string
}

func (s strategy[T]) NamespaceScoped() bool                         { return s.resource.Namespaced }
func (s strategy[T]) AllowCreateOnUpdate(context.Context) bool      { return s.upsert }
func (s strategy[T]) AllowUnconditionalUpdate(context.Context) bool { return !s.versioned }
func (s strategy[T]) Canonicalize(runtime.Object)                   {}

func (s strategy[T]) WarningsOnCreate(context.Context, runtime.Object) []string { return nil }

func (s strategy[T]) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string { return nil }

func (s strategy[T]) hasStatus() bool { return slices.Contains(s.resource.Subresources, "status") }

// part returns a top-level field of obj, or the zero Value if it has none.
func part(obj runtime.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func (s strategy[T]) PrepareForCreate(_ context.Context, obj runtime.Object) {
	if s.hasStatus() && !s.keepStatus {
		part(obj, "Status").SetZero()
	}
	if s.generation {
		obj.(T).SetGeneration(1)
	}
	if s.create != nil {
		s.create(obj.(T))
	}
}

func (s strategy[T]) PrepareForUpdate(_ context.Context, obj, old runtime.Object) {
	spec, oldSpec := part(obj, "Spec"), part(old, "Spec")
	if s.subresource == "status" && spec.IsValid() {
		spec.Set(oldSpec)
	} else if s.subresource != "status" && s.hasStatus() {
		part(obj, "Status").Set(part(old, "Status"))
	}
	if s.update != nil {
		s.update(obj.(T), old.(T), s.subresource)
	}
	if s.generation && spec.IsValid() && !equality.Semantic.DeepEqual(spec.Interface(), oldSpec.Interface()) {
		obj.(T).SetGeneration(old.(T).GetGeneration() + 1)
	}
}

func (s strategy[T]) Validate(_ context.Context, obj runtime.Object) field.ErrorList {
	name := s.name
	if name == nil {
		name = apivalidation.NameIsDNSSubdomain
	}
	errs := apivalidation.ValidateObjectMetaAccessor(obj.(T), s.resource.Namespaced, name, field.NewPath("metadata"))
	if s.validate != nil {
		errs = append(errs, s.validate(obj.(T))...)
	}
	return errs
}

func (s strategy[T]) ValidateUpdate(_ context.Context, obj, old runtime.Object) field.ErrorList {
	var errs field.ErrorList
	if s.subresource == "status" {
		if s.validateStatus != nil {
			errs = s.validateStatus(obj.(T))
		}
		return errs
	}
	if s.validate != nil {
		errs = s.validate(obj.(T))
	}
	if s.validateUpdate != nil {
		errs = append(errs, s.validateUpdate(obj.(T), old.(T))...)
	}
	return errs
}

func (s strategy[T]) CheckGracefulDelete(_ context.Context, obj runtime.Object, options *metav1.DeleteOptions) bool {
	if s.grace == nil {
		return false
	}
	options.GracePeriodSeconds = new(s.grace(obj.(T), options.GracePeriodSeconds))
	return true
}
