package manifest

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  generation: 2
data:
  text: |
    café
    ---
---
apiVersion: v1
kind: Secret
metadata:
  name: b
`

const (
	firstAsJSON  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","generation":2},"data":{"text":"café\n---\n"}}`
	secondAsJSON = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"}}`
)

func TestFormsOfOneStreamReadAlike(t *testing.T) {
	want, err := Parse([]byte(clean))
	if err != nil || len(want) != 2 || want[0].GetGeneration() != 2 {
		t.Fatalf("got %v, %v", want, err)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":                    strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                      strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":                     "\ufeff" + clean,
		"UTF-16":                  wide,
		"no final newline":        strings.TrimSuffix(clean, "\n"),
		"comments":                "# one\n" + strings.Replace(clean, "\n---\n", "\n--- # two\n# three\n", 1),
		"empty documents":         "---\n---\n# nothing\n---\n" + clean + "---\n",
		"directive and ending":    "%YAML 1.1\n---\n" + clean + "...\n",
		"a merged key overridden": strings.Replace(clean, "  name: b", "  <<: {name: other}\n  name: b", 1),
		"JSON values":             firstAsJSON + "\n" + secondAsJSON,
		"JSON documents":          firstAsJSON + "\n---\n" + secondAsJSON,
		"on the marker's line":    "--- " + firstAsJSON + "\n--- " + secondAsJSON,
		"List":                    `{"apiVersion":"v1","kind":"List","items":[` + firstAsJSON + "," + secondAsJSON + "]}",
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadStreamsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		clean + "  labels: [":                             "line 15",
		clean + "kind: Pod\n":                             `"kind" already`,
		clean + "---\njust words":                         "document 3: it is not a mapping",
		`{"kind":"Pod","kind":"Node"}`:                    `duplicate field "kind"`,
		clean + "\ufeff---\n" + clean:                     "byte order mark",
		"# nothing\n":                                     "hold no object",
		"a:\n\tb: c":                                      "line 2",
		"```yaml\n" + clean + "```":                       "cannot start any token",
		"kind:\u00a0Pod\nb: c":                            "mapping values are not allowed",
		"kind: Pod":                                       "apiVersion or kind is missing",
		"{apiVersion: v1, kind: Pod}":                     "the Pod has no metadata.name",
		"{apiVersion: v1, kind: List, items: [{}]}":       "item 1: apiVersion or kind is missing",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: 12}": "not a string",
		strings.Replace(clean, "é", "\xe9", 1):            "UTF-8",
		strings.Replace(firstAsJSON, "é", "\xe9", 1):      "UTF-8",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := Parse(bytes.Repeat([]byte{'\n'}, MaxBytes+1)); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("a stream that is too large: got %v", err)
	}
}

func TestLoadTakesOnlyTheWantedKindsFromAFolder(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("a.YML", clean)
	write("kustomization.yaml", "resources: [a.YML]")
	write("patch.json", `[{"op":"remove","path":"/a"}]`)
	write("README.md", ": not YAML [")
	write("._a.yaml", "\x00\x05")
	if got, err := Load([]string{dir}, "Secret"); err != nil || len(got) != 1 || got[0].GetName() != "b" {
		t.Errorf("got %v, %v; want the Secret", got, err)
	}
	write("broken.yaml", "a: [")
	if _, err := Load([]string{dir}, "Secret"); err == nil || !strings.Contains(err.Error(), "broken.yaml") {
		t.Errorf("got %v, want the broken file's name", err)
	}
}
