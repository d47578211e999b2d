package scenarios

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/feature"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
	"github.com/holdfast-etcd/holdfast/scenarios/internal/steps"
	"github.com/holdfast-etcd/holdfast/scenarios/simworld"
)

func TestEachExampleMatchesItsOwnStepAndNoOther(t *testing.T) {
	for _, step := range steps.All() {
		for _, other := range steps.All() {
			if matches := other.Pattern.MatchString(step.Example); matches != (other.Pattern == step.Pattern) {
				t.Errorf("%q against %s: %v", step.Example, other.Pattern, matches)
			}
		}
	}
}

func TestBuiltInFeaturesTagWhatKeepsThemOutOfAWorld(t *testing.T) {
	sources, err := BuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	suite, err := Compile(sources, "")
	if err != nil {
		t.Fatal(err)
	}
	used := map[*step.Step]bool{}
	for _, s := range suite.scenarios {
		setup, _ := s.Setup(simworld.Provider{})
		for _, need := range exclusiveNeeds {
			if needed, tagged := slices.Contains(setup.Needs, need), s.Tagged("@needs-"+string(need)); needed != tagged {
				t.Errorf("%s: %s: needs %s: %v; is tagged so: %v", s.Uri, s.Name, need, needed, tagged)
			}
		}
		for _, step := range s.Steps {
			used[feature.Vocabulary(steps.All()).Find(step.Text)] = true
		}
	}
	for i := range steps.All() {
		if step := &steps.All()[i]; !used[step] {
			t.Errorf("no feature uses the step %q", step.Example)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	const head = "Feature: f\n  Scenario: s\n"
	for text, want := range map[string]string{
		head + "    Given 5 keys are written\n    oops\n":                   "f.feature:4: expected",
		head + "    Given 5 keys get written\n":                             "f.feature:3: unknown step: 5 keys get written\n  the nearest is: 100 keys are written",
		head + "    Givn 5 keys are written\n    And no write has failed\n": `f.feature:3: "Givn" is no keyword`,
		head + "    Given an etcd cluster \"a\" with:\n":                    "f.feature:3: this step needs YAML",
		head + "    Given 5 keys are written\n      | a |\n":                "f.feature:3: this step takes no table",
		head:          "f.feature:2: the scenario has no steps",
		"# nothing\n": "f.feature:1: the file has no Feature",
	} {
		err := Options{Sources: []Source{{Name: "f.feature", Content: []byte(text)}}, Format: "pretty", Concurrency: 1}.Check()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "@a\nFeature: f\n  Prose.\n  Scenario Outline: s\n    Given <n> keys are written\n    And the spec is changed to:\n" +
		"      \"\"\"\n      size: 3\n      version: v3.7.4\n      \"\"\"\n    Examples:\n      | n |\n      | 5 |\n"
	want := []string{"5 keys are written", "the spec is changed to:\nsize: 3\nversion: v3.7.4"}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	read := func(content string) ([]Script, error) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "f.feature"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		sources, err := Read(dir, filepath.Join(dir, "f.feature"))
		if err != nil {
			return nil, err
		}
		return Scripts(sources, "@a")
	}
	for _, saved := range []string{clean, "\ufeff" + clean, crlf, "\ufeff# a comment\r\n" + crlf, utf16} {
		if got, err := read(saved); err != nil || len(got) != 1 || got[0].Name != "s" || !slices.Equal(got[0].Steps, want) {
			t.Errorf("%q reads as %+v, %v", saved, got, err)
		}
	}
	for saved, want := range map[string]string{
		"Feature: caf\xe9":                                 "UTF-8",
		strings.Repeat("#", maxFile+1):                     "1 MiB",
		strings.ReplaceAll(clean, "\n", "\r"):              "f.feature:1: a line ends with CR alone",
		strings.Replace(crlf, "Given ", "Givn ", 1):        `f.feature:5: "Givn" is no keyword`,
		strings.Replace(clean, "Given ", "Given\u00a0", 1): "f.feature:5: ",
	} {
		if _, err := read(saved); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word of %s", err, want)
		}
	}
}
