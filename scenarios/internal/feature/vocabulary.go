package feature

import (
	"slices"
	"strings"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/step"
)

// Vocabulary lists the Gherkin steps that a feature may use.
type Vocabulary []step.Step

// Find returns the Gherkin step definition whose pattern matches the text, or nil if there is none.
func (all Vocabulary) Find(text string) *step.Step {
	if i := slices.IndexFunc(all, func(s step.Step) bool { return s.Pattern.MatchString(text) }); i >= 0 {
		return &all[i]
	}
	return nil
}

// nearest returns the example step that is most like the text, measured by the share of letter pairs that they have in
// common.
func (all Vocabulary) nearest(text string) string {
	pairs := func(s string) map[string]bool {
		set := map[string]bool{}
		for i := range len(s) - 1 {
			set[strings.ToLower(s[i:i+2])] = true
		}
		return set
	}
	var best string
	top, typed := -1.0, pairs(text)
	for _, step := range all {
		known, shared := pairs(step.Example), 0
		for pair := range known {
			if typed[pair] {
				shared++
			}
		}
		if score := float64(shared) / float64(len(known)+len(typed)); score > top {
			best, top = step.Example, score
		}
	}
	return best
}
