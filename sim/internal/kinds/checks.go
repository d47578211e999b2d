package kinds

import (
	"reflect"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var specPath = field.NewPath("spec")

// setDefault fills in a field that has its zero value.
func setDefault[T comparable](target *T, value T) {
	var zero T
	if *target == zero {
		*target = value
	}
}

// problems collects validation errors.
type problems struct{ list field.ErrorList }

func (p *problems) add(errs ...*field.Error) { p.list = append(p.list, errs...) }

func (p *problems) require(path *field.Path, present bool) {
	if !present {
		p.add(field.Required(path, ""))
	}
}

// invalid records each of the messages that a format check has returned.
func (p *problems) invalid(path *field.Path, value any, messages ...string) {
	for _, message := range messages {
		p.add(field.Invalid(path, value, message))
	}
}

func (p *problems) immutable(path *field.Path, value, old any) {
	p.add(apivalidation.ValidateImmutableField(value, old, path)...)
}

func (p *problems) nonNegative(path *field.Path, value *int32) {
	if value != nil {
		p.add(apivalidation.ValidateNonnegativeField(int64(*value), path)...)
	}
}

// uniqueLabel checks a name that must be a DNS label and not among those seen.
func (p *problems) uniqueLabel(path *field.Path, name string, seen sets.Set[string]) {
	switch {
	case name == "":
		p.add(field.Required(path, ""))
	case seen.Has(name):
		p.add(field.Duplicate(path, name))
	default:
		p.invalid(path, name, validation.IsDNS1123Label(name)...)
	}
	seen.Insert(name)
}

// union checks a struct of pointers, exactly one of which must be set.
func (p *problems) union(path *field.Path, value any, what string) {
	set := 0
	for _, member := range reflect.ValueOf(value).Fields() {
		if !member.IsZero() {
			set++
		}
	}
	if set == 0 {
		p.add(field.Required(path, "must specify a "+what))
	} else if set > 1 {
		p.add(field.Forbidden(path, "may not specify more than 1 "+what))
	}
}

func oneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}
