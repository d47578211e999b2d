package check

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Rule is what one field must satisfy. It passes a nil pointer and an empty string, unless it is required. A rule about
// texts or numbers applies to each item of a list.
type Rule struct {
	test                        func(Field, reflect.Value)
	required, optional, shallow bool
	name                        *string
}

var (
	// Required is the rule of a field that must be set, to anything.
	Required = Rule{required: true}
	// Skip keeps the table's rules off a field, which its parent's Check then validates in its own way.
	Skip = Rule{shallow: true}
)

// Required returns the rule for a field that must also be set.
func (r Rule) Required() Rule { r.required = true; return r }

// Optional returns the rule for a number in which zero means that it is not set.
func (r Rule) Optional() Rule { r.optional = true; return r }

// Named returns the rule with its errors reported under another name than the field's, as a real API server does for
// some fields. An empty name is the struct that has the field.
func (r Rule) Named(name string) Rule { r.name = &name; return r }

// Named is the rule of a field that has none of its own, but whose contents are reported under another name.
func Named(name string) Rule { return Rule{name: &name} }

func (r Rule) apply(f Field, v reflect.Value) {
	kind := v.Kind()
	switch empty := v.IsZero() || (kind == reflect.Slice || kind == reflect.Map) && v.Len() == 0; {
	case empty && r.required:
		f.Require(false)
	case r.test == nil, empty && (r.optional || kind == reflect.Pointer || kind == reflect.String):
	default:
		r.test(f, reflect.Indirect(v))
	}
}

// Of returns a rule that is given the field's whole value, or what that points to.
func Of[T any](test func(Field, T)) Rule {
	return Rule{test: func(f Field, v reflect.Value) { test(f, v.Interface().(T)) }}
}

func each(test func(Field, reflect.Value)) Rule {
	return Rule{test: func(f Field, v reflect.Value) {
		if v.Kind() != reflect.Slice {
			test(f, v)
			return
		}
		for i := range v.Len() {
			test(f.Index(i), v.Index(i))
		}
	}}
}

// Text returns a rule from a function that lists what is wrong with a text.
func Text(problems func(string) []string) Rule {
	return each(func(f Field, v reflect.Value) { f.Invalid(v.String(), problems(v.String())...) })
}

// Matches returns the rule that a text passes a test.
func Matches(ok func(string) bool, message string) Rule {
	return each(func(f Field, v reflect.Value) { f.Want(ok(v.String()), v.String(), message) })
}

// OneOf returns the rule that a text is among those allowed.
func OneOf(allowed ...string) Rule {
	return each(func(f Field, v reflect.Value) {
		if !slices.Contains(allowed, v.String()) {
			f.Add(field.NotSupported(f.Path, v.String(), allowed))
		}
	})
}

// MaxLength returns the rule that a text has at most n bytes.
func MaxLength(n int) Rule {
	return each(func(f Field, v reflect.Value) {
		if v.Len() > n {
			f.Add(field.TooLong(f.Path, "", n))
		}
	})
}

// Between returns the rule that a number is from least to most.
func Between(least, most int64) Rule {
	message := fmt.Sprintf("must be between %d and %d, inclusive", least, most)
	if most == math.MaxInt64 {
		message = fmt.Sprintf("must be greater than or equal to %d", least)
	}
	return each(func(f Field, v reflect.Value) { f.Want(least <= v.Int() && v.Int() <= most, v.Int(), message) })
}

// All returns the rule that a value passes the tests of all the rules.
func All(rules ...Rule) Rule {
	return Rule{test: func(f Field, v reflect.Value) {
		for _, r := range rules {
			r.test(f, v)
		}
	}}
}

// Items returns the rule for a list whose items are reported at the list itself, with no index.
func Items(r Rule) Rule {
	return Rule{test: func(f Field, v reflect.Value) {
		for i := range v.Len() {
			r.test(f, v.Index(i))
		}
	}}
}
