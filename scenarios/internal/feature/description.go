package feature

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	messages "github.com/cucumber/messages/go/v34"
)

const orProse = "; if the line is prose, reword it or make it a # comment"

var (
	placeholder = regexp.MustCompile(`<[^<>\s]+>`)
	sentenceEnd = regexp.MustCompile(`[.!?]["')]?$`)
	// ordinaryWords differ from a Gherkin keyword such as "And" by one letter, but often begin a line of prose, and so
	// are not reported as typos.
	ordinaryWords = []string{"an", "any", "end", "add", "the", "they", "them", "than", "thin", "ten", "give", "gives", "put", "cut", "out", "bug"}
)

// checkDescription reports lines in the free text below a Gherkin heading that look like headings or steps. The parser
// treats any line there that it does not recognize as a description, so a misspelt heading or step would never run.
func (c *checker) checkDescription(heading *messages.Location, description string) {
	lines := strings.Split(description, "\n")
	// prose[i] is true if line i, or a later line of its paragraph, ends with a full stop or the like.
	prose := make([]bool, len(lines)+1)
	for i := range slices.Backward(lines) {
		lines[i] = strings.TrimSpace(lines[i])
		prose[i] = lines[i] != "" && (prose[i+1] || sentenceEnd.MatchString(lines[i]))
	}
	at := int(heading.Line)
	for i, line := range lines {
		if line == "" || c.full() {
			continue
		}
		// The parser gives a description no line numbers and drops the comments between its lines, so each line is searched
		// for in the file.
		at += 1 + slices.IndexFunc(c.lines[at:], func(written string) bool { return strings.TrimSpace(written) == line })
		words := strings.Fields(line)
		if keyword := c.headingLike(line, prose[i]); keyword != "" {
			c.problem(int64(at), "%.80q is read as a description: a heading begins with exactly %q%s", line, keyword+":", orProse)
		} else if c.hasStepKeyword(line) && c.stepLike(words, prose[i]) {
			c.problem(int64(at), "this step is read as a description, since no Scenario or Background heading is above it%s", orProse)
		} else if c.stepLike(words, prose[i]) {
			c.problem(int64(at), "%.80q is no keyword: begin a step with Given, When, Then, And or But, and a space%s", words[0], orProse)
		}
	}
}

// headingLike returns the keyword of the heading that a line was probably meant to be, or an empty string.
func (c *checker) headingLike(line string, prose bool) string {
	d := c.dialect
	keywords := slices.Concat(d.ScenarioOutlineKeywords(), d.ExamplesKeywords(), d.ScenarioKeywords(), d.BackgroundKeywords(), d.RuleKeywords(), d.FeatureKeywords())
	head, _, hasColon := strings.Cut(line, ":")
	if prose && !hasColon {
		return ""
	}
	head = strings.Join(strings.FieldsFunc(head, notLetter), " ")
	for _, resembles := range []func(keyword string) bool{
		func(keyword string) bool { return strings.EqualFold(head, keyword) },
		func(keyword string) bool { return misspells(head, keyword) },
		func(keyword string) bool { return hasColon && strings.HasSuffix(keyword, " "+head) },
		func(keyword string) bool { return !prose && strings.HasPrefix(head, keyword+" ") },
		func(keyword string) bool {
			first, _, _ := strings.Cut(head, " ")
			return !prose && (strings.EqualFold(first, keyword) || len(keyword) > shortKeyword && misspells(first, keyword))
		},
	} {
		if i := slices.IndexFunc(keywords, resembles); i >= 0 {
			return keywords[i]
		}
	}
	return ""
}

func (c *checker) hasStepKeyword(line string) bool {
	return slices.ContainsFunc(c.dialect.StepKeywords(), func(keyword string) bool { return strings.HasPrefix(line, keyword) })
}

// stepLike reports whether a line was probably meant to be a Gherkin step. That is so if it has the text of a known
// step, with any keyword or none. Unless prose is true, it is also so if it has a <placeholder> or begins with
// something like a step's keyword.
func (c *checker) stepLike(words []string, prose bool) bool {
	line := strings.Join(words, " ")
	known := func(text string) bool {
		return c.known.Find(text) != nil || prose && c.known.Find(strings.TrimSuffix(text, ".")) != nil
	}
	if c.known.Find(line) != nil || known(strings.Join(words[1:], " ")) {
		return true
	}
	first := strings.ToLower(words[0])
	if end := strings.IndexFunc(first, notLetter); end >= 0 {
		first = first[:end]
	}
	for _, keyword := range c.dialect.StepKeywords() {
		keyword = strings.TrimSpace(keyword)
		if rest, ok := strings.CutPrefix(line, keyword); ok && c.known.Find(rest) != nil {
			return true
		}
		// The keyword "*" is left out, since it also begins the items of a list.
		if !prose && keyword != "*" && first != "" && misspells(first, keyword) && !slices.Contains(ordinaryWords, first) {
			return true
		}
	}
	return !prose && placeholder.MatchString(line)
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }

// shortKeyword is the length up to which a misspelt keyword may have one typo. A longer keyword may have two.
const shortKeyword = 5

// misspells reports whether typed is the keyword, ignoring case and allowing for one or two typos.
func misspells(typed, keyword string) bool {
	want, edits := []rune(strings.ToLower(keyword)), 1
	if len(want) > shortKeyword {
		edits = 2
	}
	return within([]rune(strings.ToLower(typed)), want, edits)
}

// within reports whether at most the given number of edits turn a into b. An edit adds, drops or changes a letter, or swaps
// it with the next.
func within(a, b []rune, edits int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || edits == 0 {
		return len(a)+len(b) <= edits
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(a[1:], b, edits-1) || within(a, b[1:], edits-1) || within(a[1:], b[1:], edits-1) || swapped && within(a[2:], b[2:], edits-1)
}
