// Package check applies defaults and validation to built-in objects. A [Table] holds them by Go type, so the rules of a
// type such as a Probe are stated once and hold wherever that type appears.
package check

import (
	"reflect"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Field is a place in an object that is being validated. Its methods record errors at that place.
type Field struct {
	// Path is nil for the object itself.
	Path *field.Path
	run  *run
}

// run is what all the fields of one validation share.
type run struct {
	table  *Table
	errors field.ErrorList
}

// At returns a field below this one. Dots in name separate the steps to it, and an empty name is this field.
func (f Field) At(name string) Field {
	for step := range strings.SplitSeq(name, ".") {
		if step != "" {
			f.Path = f.Path.Child(step)
		}
	}
	return f
}

// Index returns an item of this list.
func (f Field) Index(i int) Field { return Field{f.Path.Index(i), f.run} }

// Key returns an entry of this map.
func (f Field) Key(key string) Field { return Field{f.Path.Key(key), f.run} }

// Add records errors that have their own paths.
func (f Field) Add(errs ...*field.Error) { f.run.errors = append(f.run.errors, errs...) }

// Errors returns all that have been recorded so far, at any field, each once.
func (f Field) Errors() (distinct field.ErrorList) {
	seen := sets.New[string]()
	for _, err := range f.run.errors {
		if text := err.Error(); !seen.Has(text) {
			seen.Insert(text)
			distinct = append(distinct, err)
		}
	}
	return distinct
}

// Passes calls validate, and reports whether it recorded no error.
func (f Field) Passes(validate func()) bool {
	before := len(f.run.errors)
	validate()
	return len(f.run.errors) == before
}

// Invalid records an error for each message that a format check has returned.
func (f Field) Invalid(value any, messages ...string) {
	for _, message := range messages {
		f.Add(field.Invalid(f.Path, value, message))
	}
}

// Want records an error unless ok is true.
func (f Field) Want(ok bool, value any, message string) {
	if !ok {
		f.Invalid(value, message)
	}
}

// Require records an error unless the field is present, and returns present.
func (f Field) Require(present bool, detail ...string) bool {
	if !present {
		f.Add(field.Required(f.Path, strings.Join(detail, " ")))
	}
	return present
}

// Forbid records an error if the field is present.
func (f Field) Forbid(present bool, why string) {
	if present {
		f.Add(field.Forbidden(f.Path, why))
	}
}

// Immutable records an error if the field has changed.
func (f Field) Immutable(value, old any) {
	f.Add(apivalidation.ValidateImmutableField(value, old, f.Path)...)
}

// Unique records an error if value is in seen, and then adds it. An empty value is left to other rules.
func (f Field) Unique(value string, seen sets.Set[string]) {
	if value != "" && seen.Has(value) {
		f.Add(field.Duplicate(f.Path, value))
	}
	seen.Insert(value)
}

// Is applies a rule to a value.
func (f Field) Is(value any, rule Rule) { rule.apply(f, reflect.ValueOf(value)) }

// Walk applies the table's rules to the struct that value points to, and to everything in it.
func (f Field) Walk(value any) { f.run.table.validate(f, reflect.ValueOf(value)) }

// Union records an error unless exactly one field of the struct value is set.
func (f Field) Union(value any, what string) {
	set := Members(value)
	if f.Require(len(set) > 0, "must specify a", what) {
		for _, name := range set[1:] {
			f.At(name).Forbid(true, "may not specify more than 1 "+what)
		}
	}
}

// Members returns the JSON names of the fields of the struct value that are set.
func Members(value any) (set []string) {
	for member, v := range reflect.ValueOf(value).Fields() {
		if !v.IsZero() {
			set = append(set, jsonName(member))
		}
	}
	return set
}

// Default fills in a field that has its zero value.
func Default[T comparable](target *T, value T) {
	var zero T
	if *target == zero {
		*target = value
	}
}

// Distinct records an error at each item of a list that repeats an earlier one.
func Distinct[T ~string](f Field, items []T) {
	seen := sets.New[string]()
	for i, item := range items {
		f.Index(i).Unique(string(item), seen)
	}
}
