package testbed

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// errorLevel matches the level of an error, as zap, klog, slog, logrus and Rust's loggers write it.
	errorLevel = regexp.MustCompile(`(?i:"?level"?[:=] ?"?error)|\bERROR\b|^E\d{4} `)
	// errorValue matches the field that holds the error itself.
	errorValue = regexp.MustCompile(`\berr(?:or)?"?[:=] ?"((?:[^"\\]|\\.)+)"`)
	// varying matches the words with a digit, such as times, addresses and IDs, by which two lines for one error differ.
	varying = regexp.MustCompile(`[\w.:-]*\d[\w.:-]*`)
)

// Errors lists the errors that the operator has logged at least so many times, with the most frequent first.
func (b *Bed) Errors(atLeast int) []string {
	var text []byte
	for _, name := range b.logs.files(b) {
		content, _ := os.ReadFile(name) // They only help to explain a run.
		text = append(text, content...)
	}
	return frequentErrors(string(text), atLeast)
}

// frequentErrors leaves out conflicts, which every operator meets.
func frequentErrors(log string, atLeast int) (lines []string) {
	const shown = 3
	type tally struct {
		text  string
		count int
	}
	var all []*tally
	known := map[string]*tally{}
	for line := range strings.Lines(log) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), " ")
		if !errorLevel.MatchString(line) || strings.Contains(line, "the object has been modified") {
			continue
		}
		if value := errorValue.FindStringSubmatch(line); value != nil {
			line = value[1]
		}
		key := varying.ReplaceAllString(line, "")
		if known[key] == nil {
			known[key] = &tally{}
			all = append(all, known[key])
		}
		known[key].text = line
		known[key].count++
	}
	slices.SortStableFunc(all, func(a, b *tally) int { return cmp.Compare(b.count, a.count) })
	for _, t := range all[:min(len(all), shown)] {
		if t.count >= atLeast {
			lines = append(lines, fmt.Sprintf("  %d × %.400s", t.count, t.text))
		}
	}
	return lines
}
