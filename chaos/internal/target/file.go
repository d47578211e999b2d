package target

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/holdfast-etcd/holdfast/chaos/internal/target/state"
)

const (
	// Version is that of the target file's format.
	Version = 1
	// maxFileBytes bounds a target file, and maxManifestBytes a file of manifests.
	maxFileBytes, maxManifestBytes = 1 << 20, 64 << 20
	defaultTimeout, defaultRest    = time.Minute, 3 * time.Second
)

// file is a target file as it is written. docs/targets.md describes the fields.
type file struct {
	Version         int
	Operator        operatorFile
	Images          map[string]string
	ImageFiles      map[string]map[string]string `yaml:"imageFiles"`
	VolumeSnapshots bool                         `yaml:"volumeSnapshots"`
	Features        []string
	Timeout, Rest   time.Duration
	Ignore          []state.Rule
	Promises        string
}

type operatorFile struct {
	Manifests             []string
	Chart                 *chart
	Executable            string
	Deployment, Container string
	Args                  []string
	Env                   map[string]string
}

type chart struct {
	Path, Release, Namespace string
	ValuesFiles              []string `yaml:"valuesFiles"`
	Values                   yaml.Node
}

// plainWords rewords the YAML library's messages, which name Go's types.
func plainWords(err error) error {
	message := err.Error()
	for _, r := range [][2]string{
		{`^yaml: unmarshal errors:\s*`, ""},
		{`field (.*) not found in type \S+`, "there is no field $1"},
		{"cannot unmarshal !!\\w+ `(.*)` into", "$1 is not"},
		{`cannot unmarshal !!\w+ into`, "this is not"},
		{`is not int\b`, "is not a number with no quotes"},
		{`is not time.Duration`, "is not a duration, such as 90s"},
		{`is not \[\]\S+`, "is not a list"},
		{`is not (map\[|target\.|state\.)\S+`, "is not a map"},
	} {
		message = regexp.MustCompile(r[0]).ReplaceAllString(message, r[1])
	}
	return errors.New(message)
}

func readFile(name string) (f file, err error) {
	content, err := readAtMost(name, maxFileBytes)
	if err != nil {
		return f, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	var documents []file
	for {
		var document *file
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if document != nil && document.Version > Version {
			return f, fmt.Errorf("its version is %d, and this program reads version %d: use a later holdfast-chaos", document.Version, Version)
		} else if err != nil {
			return f, plainWords(err)
		} else if document != nil {
			documents = append(documents, *document)
		}
	}
	if len(documents) != 1 {
		return f, fmt.Errorf("a target file has one YAML document, and this has %d", len(documents))
	}
	f = documents[0]
	f.Timeout, f.Rest = cmp.Or(f.Timeout, defaultTimeout), cmp.Or(f.Rest, defaultRest)
	return f, f.check()
}

func (f file) check() error {
	switch o := f.Operator; {
	case f.Version != Version:
		return fmt.Errorf(`it needs the line "version: %d"`, Version)
	case o.Executable == "":
		return errors.New("operator.executable is missing: name the operator's program")
	case len(o.Manifests) == 0 && o.Chart == nil:
		return errors.New("operator has neither manifests nor a chart: name what installs it")
	case o.Chart != nil && o.Chart.Path == "":
		return errors.New("operator.chart.path is missing")
	case f.Timeout < time.Second || f.Timeout > time.Hour:
		return errors.New("timeout must be from 1s to 1h")
	case f.Rest < 500*time.Millisecond || f.Rest >= f.Timeout:
		return fmt.Errorf("rest is %v: it must be at least 500ms, and shorter than the timeout of %v", f.Rest, f.Timeout)
	}
	for i, rule := range f.Ignore {
		if rule.Kind == "" {
			return fmt.Errorf(`rule %d of ignore has no kind: name one, or "*" for all`, i+1)
		}
	}
	return nil
}

func readAtMost(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return content, err
}
