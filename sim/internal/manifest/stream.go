package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"
)

// split returns the documents of a stream that are not empty, as JSON values. It uses the YAML library's own stream
// decoder. apimachinery's reader cuts the text at "---" lines instead, and so silently loses objects from a stream with
// CR line ends or a missing separator.
func split(data []byte) ([]any, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the manifests are larger than %d MiB", MaxBytes>>20)
	}
	data, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return nil, fmt.Errorf("the text must be UTF-8, or UTF-16 with a byte order mark: %w", err)
	}
	if values, ok := jsonValues(data); ok {
		return decodeJSON(values)
	}
	return decodeYAML(data)
}

// jsonValues splits a stream of JSON values. It reports false unless all of data is JSON.
func jsonValues(data []byte) (values []json.RawMessage, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
}

func decodeJSON(values []json.RawMessage) ([]any, error) {
	documents := make([]any, len(values))
	for i, value := range values {
		duplicates, err := strictjson.UnmarshalStrict(value, &documents[i])
		if err := errors.Join(append(duplicates, err)...); err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return documents, nil
}

func decodeYAML(data []byte) ([]any, error) {
	// Concatenated files can leave a byte order mark mid-stream, which the YAML parser would read as part of the next
	// key.
	if bytes.Contains(data, []byte("\n\ufeff")) {
		return nil, errors.New("a line after the first begins with a byte order mark, as when files are joined: remove it")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	// Strict mode rejects repeated keys, which most often mean a missing "---". It also rejects a key that overrides
	// one from a YAML merge ("<<:"), so it is off for a stream that uses merges.
	decoder.SetStrict(!bytes.Contains(data, []byte("<<:")))
	var documents []any
	for {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		case document != nil:
			documents = append(documents, toJSON(document))
		}
	}
}

func toJSON(value any) any {
	switch value := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(value))
		for key, member := range value {
			object[fmt.Sprint(key)] = toJSON(member)
		}
		return object
	case []any:
		for i, item := range value {
			value[i] = toJSON(item)
		}
	case int:
		return int64(value)
	case uint64:
		return float64(value)
	}
	return value
}
