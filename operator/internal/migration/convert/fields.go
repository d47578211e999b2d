package convert

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	strictjson "sigs.k8s.io/json"
)

// fields holds the entries of one mapping in the old object that have not been converted yet.
type fields struct {
	*conversion
	path string
	left map[string]any
}

func (f fields) at(key string) string { return strings.TrimPrefix(f.path+"."+key, ".") }

// remove takes a field out of the mapping, and returns its value. It ignores case, as the CoreOS operator did, which
// accepted `tls` for `TLS`. A field that is null counts as absent.
func (f fields) remove(key string) (value any, ok bool) {
	for _, written := range slices.Sorted(maps.Keys(f.left)) {
		if !strings.EqualFold(written, key) {
			continue
		}
		if found := f.left[written]; found != nil && value != nil {
			f.fail(f.at(key), "is given twice, the second time as %q", written)
		} else if found != nil {
			value = found
		}
		delete(f.left, written)
	}
	return value, value != nil
}

// drop reports an old field that has no counterpart in the new API as lost, unless it is empty.
func (f fields) drop(key, why string) {
	if value, ok := f.remove(key); ok && !blank(value) {
		f.lose(f.at(key), "%s", why)
	}
}

func blank(value any) bool {
	v := reflect.ValueOf(value)
	return value == nil || v.IsZero() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

// within passes a nested mapping to read, reports the fields that read did not take, and says whether there was such a
// mapping.
func (f fields) within(key string, read func(fields)) bool {
	value, ok := f.remove(key)
	if !ok {
		return false
	}
	mapping, ok := value.(map[string]any)
	if !ok {
		f.fail(f.at(key), "must be a mapping, and is %s", describe(value))
		return false
	}
	inner := fields{conversion: f.conversion, path: f.at(key), left: maps.Clone(mapping)}
	read(inner)
	inner.rest()
	return true
}

// rest reports, as unknown, the fields that the conversion has not read.
func (f fields) rest() {
	for _, key := range slices.Sorted(maps.Keys(f.left)) {
		f.unknown(f.at(printable(key)))
	}
}

func (c *conversion) unknown(field string) {
	c.lose(field, "it is no known field of %s: check its spelling and its indentation", c.api.Kind().GroupVersion())
}

// vast matches a number so large that processing it as a resource.Quantity would take minutes.
var vast = regexp.MustCompile(`[":]\s*[-+]?([0-9.]*[eE][-+]?[0-9]{3,}|[0-9.]{64,}[A-Za-z]*)\s*"?([,}]|$)`)

// take removes a field and returns its value, which is the zero value if it is absent or wrong.
func take[T any](f fields, key string) (typed T) {
	value, ok := f.remove(key)
	if !ok {
		return typed
	}
	text, err := json.Marshal(value)
	var unknown []error
	if err == nil && holdsQuantity(&typed) && vast.Match(text) {
		err = errors.New("holds a number that is too large for a quantity")
	} else if err == nil {
		unknown, err = strictjson.UnmarshalStrict(text, &typed, strictjson.DisallowUnknownFields)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		f.fail(strings.TrimSuffix(f.at(key)+"."+mismatch.Field, "."), "must %s, and not %s", wanted(mismatch.Type), mismatch.Value)
	} else if err != nil {
		f.fail(f.at(key), "%v", err)
	}
	if err != nil {
		return *new(T)
	}
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			f.unknown(strings.Replace(f.at(key)+"."+printable(field.FieldPath()), ".[", "[", 1))
		}
	}
	return typed
}

func wanted(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "be text, in quotes if it looks like anything else"
	case reflect.Bool:
		return "be true or false"
	case reflect.Slice:
		return "be a list"
	case reflect.Map, reflect.Struct:
		return "be a mapping"
	}
	return fmt.Sprintf("be a whole number of up to %d bits", t.Size()*8)
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case []any:
		return "a list"
	case map[string]any:
		return "a mapping"
	}
	return strconv.Quote(clip(fmt.Sprint(value)))
}

// printable shortens and escapes text from the input, so that it cannot send control codes to a terminal.
func printable(text string) string {
	quoted := strconv.Quote(clip(text))
	return quoted[1 : len(quoted)-1]
}

func clip(text string) string {
	const most = 100
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "..."
	}
	return text
}
