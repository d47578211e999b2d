package check

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Fields holds rules by the JSON names of a struct's fields.
type Fields map[string]Rule

// Type holds what applies to every struct of type T. Each of its fields is optional.
type Type[T any] struct {
	// Default runs before the defaults of the structs inside this one.
	Default func(*T)
	Fields  Fields
	// Check is for rules that involve more than one field.
	Check func(Field, *T)
}

// Entry is a [Type] of any T.
type Entry interface{ entry() (reflect.Type, entry) }

type entry struct {
	fields   Fields
	defaults func(reflect.Value)
	check    func(Field, reflect.Value)
}

func (t Type[T]) entry() (reflect.Type, entry) {
	e := entry{fields: t.Fields}
	if t.Default != nil {
		e.defaults = func(v reflect.Value) { t.Default(v.Addr().Interface().(*T)) }
	}
	if t.Check != nil {
		e.check = func(f Field, v reflect.Value) { t.Check(f, v.Addr().Interface().(*T)) }
	}
	return reflect.TypeFor[T](), e
}

// Table holds the defaults and rules of many types. It is safe for concurrent use.
type Table struct {
	entries map[reflect.Type]entry

	mu    sync.Mutex
	plans map[reflect.Type]*plan
}

// plan is a type's entry, with the fields that have a rule or lead to one.
type plan struct {
	entry
	steps []step
}

type step struct {
	index int
	name  string
	rule  Rule
	inner *plan
}

// NewTable returns a table of the entries. It panics if a type is given twice, or a rule names no field of its type.
func NewTable(entries []Entry) *Table {
	t := &Table{entries: map[reflect.Type]entry{}, plans: map[reflect.Type]*plan{}}
	for _, given := range entries {
		typ, e := given.entry()
		unknown := sets.KeySet(e.fields)
		for member := range typ.Fields() {
			unknown.Delete(jsonName(member))
		}
		if _, twice := t.entries[typ]; twice || len(unknown) > 0 {
			panic(fmt.Sprintf("the rules of %v are given twice, or name the unknown fields %v", typ, sets.List(unknown)))
		}
		t.entries[typ] = e
	}
	return t
}

func jsonName(member reflect.StructField) string {
	name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
	return name
}

func (t *Table) planOf(typ reflect.Type) *plan {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.build(typ)
}

// build returns the plan of a struct, or of the structs behind a pointer or in a list. It is nil if nothing applies.
func (t *Table) build(typ reflect.Type) *plan {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	if p, known := t.plans[typ]; known || typ.Kind() != reflect.Struct {
		return p
	}
	t.plans[typ] = nil // This ends the descent into a type that contains itself.
	e, listed := t.entries[typ]
	p := &plan{entry: e}
	for member := range typ.Fields() {
		if !member.IsExported() {
			continue
		}
		rule, ruled := e.fields[jsonName(member)]
		if inner := t.build(member.Type); ruled || inner != nil {
			p.steps = append(p.steps, step{member.Index[0], jsonName(member), rule, inner})
		}
	}
	if listed || len(p.steps) > 0 {
		t.plans[typ] = p
	}
	return t.plans[typ]
}

// Default fills in the defaults of the struct that obj points to, and of everything in it.
func (t *Table) Default(obj any) { t.planOf(reflect.TypeOf(obj)).fill(reflect.ValueOf(obj)) }

func (p *plan) fill(v reflect.Value) {
	switch v = reflect.Indirect(v); {
	case p == nil || !v.IsValid():
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			p.fill(v.Index(i))
		}
	default:
		if p.defaults != nil {
			p.defaults(v)
		}
		for _, s := range p.steps {
			s.inner.fill(v.Field(s.index))
		}
	}
}

// Root returns the field that stands for a whole object, with no errors yet.
func (t *Table) Root() Field { return Field{run: &run{table: t}} }

func (t *Table) validate(f Field, v reflect.Value) { t.planOf(v.Type()).validate(f, v) }

func (p *plan) validate(f Field, v reflect.Value) {
	switch v = reflect.Indirect(v); {
	case p == nil || !v.IsValid():
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			p.validate(f.Index(i), v.Index(i))
		}
	default:
		for _, s := range p.steps {
			if f.Path == nil && s.name == "status" {
				continue // An object's status is validated only when it is written.
			}
			at := f.At(ptr.Deref(s.rule.name, s.name))
			if s.rule.apply(at, v.Field(s.index)); !s.rule.shallow {
				s.inner.validate(at, v.Field(s.index))
			}
		}
		if p.check != nil {
			p.check(f, v)
		}
	}
}

// Counters adds to rules that each of the named fields is not negative.
func Counters(rules Fields, names ...string) Fields {
	for _, name := range names {
		rules[name] = NonNegative
	}
	return rules
}
