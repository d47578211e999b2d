package step

import (
	"fmt"
	"strings"
)

// These are fragments of regular expressions, from which the patterns of Gherkin steps are built. Each has one capture
// group, and so gives the step's function one argument.
const (
	// Name matches one name in double quotes, and captures it without them.
	Name = `"([^"]+)"`
	// Texts matches a list such as `"a", "b" and "c"`, which [Quoted] takes apart.
	Texts = `("[^"]*"(?:(?:, | and )"[^"]*")*)`
	// Pods matches `every pod`, `the leader`, or a list such as `pods "a" and "b"`.
	Pods = `(every pod|the leader|pods? "[^"]+"(?:(?:, | and )"[^"]+")*)`
)

// Quoted returns the texts in double quotes from a list such as `"a", "b" and "c"`.
func Quoted(list string) []string {
	var texts []string
	for i, part := range strings.Split(list, `"`) {
		if i%2 == 1 {
			texts = append(texts, part)
		}
	}
	return texts
}

// Mentions returns an error unless text contains every quoted text of the list.
func Mentions(text, list string) error {
	for _, wanted := range Quoted(list) {
		if !strings.Contains(text, wanted) {
			return fmt.Errorf("no %q in: %s", wanted, text)
		}
	}
	return nil
}

// Condition matches a status condition's type and status, with an optional reason and optional texts from its message.
// It has four capture groups.
const Condition = `(\w+) is (True|False)(?: with reason (\w+))?(?:, mentioning ` + Texts + `)?`
