package rules

import (
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Spec is the path of an object's spec, for validation errors.
var Spec = field.NewPath("spec")

// Default fills in a field that has its zero value.
func Default[T comparable](target *T, value T) {
	var zero T
	if *target == zero {
		*target = value
	}
}

// Problems collects validation errors.
type Problems struct{ List field.ErrorList }

// Add records errors.
func (p *Problems) Add(errs ...*field.Error) { p.List = append(p.List, errs...) }

// Require records an error unless a field is present.
func (p *Problems) Require(path *field.Path, present bool) {
	if !present {
		p.Add(field.Required(path, ""))
	}
}

// Invalid records an error for each message that a format check has returned.
func (p *Problems) Invalid(path *field.Path, value any, messages ...string) {
	for _, message := range messages {
		p.Add(field.Invalid(path, value, message))
	}
}

// Immutable records an error if a field has changed.
func (p *Problems) Immutable(path *field.Path, value, old any) {
	p.Add(apivalidation.ValidateImmutableField(value, old, path)...)
}

// NonNegative records an error if a field is set to less than zero.
func (p *Problems) NonNegative(path *field.Path, value *int32) {
	if value != nil {
		p.Add(apivalidation.ValidateNonnegativeField(int64(*value), path)...)
	}
}

// UniqueLabel records an error if name is not a DNS label, or is already in seen.
func (p *Problems) UniqueLabel(path *field.Path, name string, seen sets.Set[string]) {
	switch {
	case name == "":
		p.Add(field.Required(path, ""))
	case seen.Has(name):
		p.Add(field.Duplicate(path, name))
	default:
		p.Invalid(path, name, validation.IsDNS1123Label(name)...)
	}
	seen.Insert(name)
}

// Union records an error unless exactly one pointer field of the struct value is set.
func (p *Problems) Union(path *field.Path, value any, what string) {
	set := 0
	for _, member := range reflect.ValueOf(value).Fields() {
		if !member.IsZero() {
			set++
		}
	}
	if set == 0 {
		p.Add(field.Required(path, "must specify a "+what))
	} else if set > 1 {
		p.Add(field.Forbidden(path, "may not specify more than 1 "+what))
	}
}

// OneOf returns an error unless a value is among those allowed.
func OneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}

// AnyName accepts every name. The check that all kinds share still applies: a name must fit in a URL path.
func AnyName(string, bool) []string { return nil }

// CountOrPercent checks a field that, if set, is a count or a percentage.
func (p *Problems) CountOrPercent(path *field.Path, value *intstr.IntOrString) {
	switch {
	case value == nil:
	case value.Type == intstr.String:
		p.Invalid(path, value, validation.IsValidPercent(value.StrVal)...)
	default:
		p.NonNegative(path, &value.IntVal)
	}
}

// LocalPath checks a path that must be relative and stay inside its volume.
func (p *Problems) LocalPath(path *field.Path, value string) {
	if strings.HasPrefix(value, "/") {
		p.Invalid(path, value, "must be a relative path")
	}
	p.NoBacksteps(path, value)
}

// NoBacksteps records an error if a path has ".." in it.
func (p *Problems) NoBacksteps(path *field.Path, value string) {
	if slices.Contains(strings.Split(value, "/"), "..") {
		p.Invalid(path, value, "must not contain '..'")
	}
}
