package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"
)

const (
	// MaxBytes bounds all the input of one conversion.
	MaxBytes = 8 << 20
	// aliasRoom limits YAML aliases, which may expand a file to twice its size plus this many bytes.
	aliasRoom = 1 << 20
	maxDepth  = 100
	// mostEntries bounds the items and fields of one document, each of which takes most of a kilobyte on its way through.
	mostEntries = 150_000
)

var errTooManyEntries = fmt.Errorf("a document has more than %d items and fields: split it into several", mostEntries)

// reader gives the documents of one file as JSON values. YAML is read as kubectl reads it, in version 1.1.
type reader struct {
	next func() (any, error)
	// room is how much more the documents may hold, counted as one for each node and for each byte of text.
	room int
	// nodes counts the nodes of the current document, with its aliases expanded.
	nodes int
}

// asText decodes UTF-8, or UTF-16 that has a byte order mark. It drops every byte order mark, since concatenated files
// can each have one.
func asText() transform.Transformer {
	return transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator, runes.Remove(runes.Predicate(func(r rune) bool { return r == '\ufeff' })))
}

func newReader(content []byte) (*reader, error) {
	content, _, err := transform.Bytes(asText(), content)
	if err != nil {
		return nil, errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8")
	}
	r := &reader{room: 2*len(content) + aliasRoom, next: yamlDocuments(content)}
	if isJSON(content) {
		r.next = jsonDocuments(content)
	} else if tooManyEntries(content) {
		return nil, errTooManyEntries
	}
	return r, nil
}

// tooManyEntries reports whether any document may have more than mostEntries items and fields. It counts the characters
// that can begin one, even inside strings, because the check must run before the parser builds the whole tree.
func tooManyEntries(content []byte) bool {
	spaceAt := func(i int) bool { return i >= len(content) || content[i] <= ' ' || content[i] >= utf8.RuneSelf }
	entries := 0
	for i, sign := range content {
		switch {
		case sign == '\n' && bytes.HasPrefix(content[i+1:], []byte("---")) && (i+4 == len(content) || content[i+4] <= ' '):
			entries = 0
		case sign == ',', sign == '[', sign == '{', (sign == '-' || sign == ':' || sign == '?') && spaceAt(i+1):
			if entries++; entries > mostEntries {
				return true
			}
		}
	}
	return false
}

// read returns io.EOF after the last document, and nil for an empty one.
func (r *reader) read() (any, error) {
	document, err := r.next()
	if err != nil {
		return nil, err
	}
	r.nodes = 0
	return r.plain(document, 0)
}

func isJSON(content []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(content))
	for {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func jsonDocuments(content []byte) func() (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(content))
	return func() (document any, err error) {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, err
		}
		if tooManyEntries(raw) {
			return nil, errTooManyEntries
		}
		repeated, err := strictjson.UnmarshalStrict(raw, &document)
		return document, errors.Join(append(repeated, err)...)
	}
}

func yamlDocuments(content []byte) func() (any, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	return func() (any, error) {
		var document yamlDocument
		err := decoder.Decode(&document)
		return document.value, err
	}
}

type yamlDocument struct{ value any }

// UnmarshalYAML decodes a document twice: once for its values, and once in key order to find repeated keys. The
// parser's strict mode is not used because it also rejects a key that overrides one from a YAML merge ("<<:").
func (d *yamlDocument) UnmarshalYAML(decode func(any) error) error {
	if err := decode(&d.value); err != nil {
		return err
	}
	var written yaml.MapSlice
	if _, isMapping := d.value.(map[any]any); !isMapping || decode(&written) != nil {
		return nil
	}
	return repeatedKey(written)
}

func repeatedKey(value any) error {
	switch value := value.(type) {
	case yaml.MapSlice:
		seen := map[any]bool{}
		for _, item := range value {
			if seen[item.Key] {
				return fmt.Errorf("the key %s is given twice: is a --- missing?", describe(item.Key))
			}
			seen[item.Key] = true
			if err := repeatedKey(item.Value); err != nil {
				return err
			}
		}
	case []any:
		for _, item := range value {
			if err := repeatedKey(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// plain copies a value into JSON's types, and stops as soon as it is too large or too deep.
func (r *reader) plain(value any, depth int) (_ any, err error) {
	text, _ := value.(string)
	if r.room -= 1 + len(text); r.room < 0 {
		return nil, fmt.Errorf("its aliases expand the file to more than twice its size plus %d MiB", aliasRoom>>20)
	}
	if r.nodes++; r.nodes > 2*mostEntries {
		return nil, errTooManyEntries
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	switch value := value.(type) {
	case map[any]any:
		return plainMapping(r, value, depth)
	case map[string]any:
		return plainMapping(r, value, depth)
	case []any:
		list := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			list[i], err = r.plain(value[i], depth+1)
		}
		return list, err
	case int:
		return int64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("it has the number %v, which JSON and so Kubernetes cannot hold", value)
		}
	}
	return value, nil
}

func plainMapping[K comparable](r *reader, value map[K]any, depth int) (any, error) {
	mapping := make(map[string]any, len(value))
	for key, member := range value {
		name := fmt.Sprint(key)
		if _, taken := mapping[name]; taken {
			return nil, fmt.Errorf("the key %s is given twice", describe(name))
		}
		r.room -= len(name)
		var err error
		if mapping[name], err = r.plain(member, depth+1); err != nil {
			return nil, err
		}
	}
	return mapping, nil
}
