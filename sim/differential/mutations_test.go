package differential

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// mutation spoils or drops one field of an object.
type mutation struct {
	// path has a string for each step into a mapping, and an int for each step into a list.
	path []any
	how  string
	// change returns the field's new value, or dropped.
	change func(old any) any
}

type dropped struct{}

func (m mutation) String() string {
	var text strings.Builder
	for _, step := range m.path {
		if index, ok := step.(int); ok {
			fmt.Fprintf(&text, "[%d]", index)
		} else {
			fmt.Fprintf(&text, ".%s", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".") + ": " + m.how
}

func (m mutation) apply(obj *unstructured.Unstructured) {
	if m.change != nil {
		obj.Object = edit(obj.Object, m.path, m.change).(map[string]any)
	}
}

func edit(value any, path []any, change func(any) any) any {
	if len(path) == 0 {
		return change(value)
	}
	switch holder := value.(type) {
	case map[string]any:
		key := path[0].(string)
		if holder[key] = edit(holder[key], path[1:], change); holder[key] == (dropped{}) {
			delete(holder, key)
		}
	case []any:
		index := path[0].(int)
		if holder[index] = edit(holder[index], path[1:], change); holder[index] == (dropped{}) {
			return slices.Delete(holder, index, index+1)
		}
	}
	return value
}

// mutationsOf lists the mutations of the field at path, and of all the fields in it. They depend only on the fields'
// JSON types, so nothing here knows what either server checks.
func mutationsOf(value any, path []any) (all []mutation) {
	add := func(how string, change func(any) any) { all = append(all, mutation{slices.Clone(path), how, change}) }
	set := func(values ...any) {
		for _, to := range values {
			if to != value {
				add(fmt.Sprintf("%.24s", fmt.Sprintf("%#v", to)), func(any) any { return to })
			}
		}
	}
	add("dropped", func(any) any { return dropped{} })
	switch value := value.(type) {
	case bool:
		set(!value)
	case int64:
		set(int64(-1), int64(0), value+1, int64(644), int64(70000), fmt.Sprint(value))
	case string:
		set("", strings.ToLower(value), strings.ToUpper(value), "not valid!", "../up", "other", "-1", "8080", strings.Repeat("x", 300))
	case []any:
		add("emptied", func(any) any { return []any{} })
		if len(value) > 0 {
			add("first repeated", func(old any) any { return append(old.([]any), runtime.DeepCopyJSONValue(old.([]any)[0])) })
		}
		for i, item := range value {
			all = append(all, mutationsOf(item, append(path, i))...)
		}
	case map[string]any:
		add("emptied", func(any) any { return map[string]any{} })
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add("key "+key+" misspelt", func(old any) any {
				entries := old.(map[string]any)
				entries[key+" x"] = entries[key]
				delete(entries, key)
				return entries
			})
			all = append(all, mutationsOf(value[key], append(path, key))...)
		}
	}
	return all
}
