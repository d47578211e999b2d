package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Check is one way in which a run can go wrong.
type Check string

// These are the checks.
const (
	Panic           Check = "panic"
	Deleted         Check = "deleted"
	DataGone        Check = "data gone"
	EndlessDeletion Check = "endless deletion"
	EndlessWrites   Check = "endless writes"
	Missing         Check = "missing"
	LeftOver        Check = "left over"
	Different       Check = "different"
	FailedCheck     Check = "failed check"
	FailedStep      Check = "failed step"
)

// gravity orders the checks, so that a cause comes before what follows from it.
var gravity = []Check{Panic, Deleted, DataGone, EndlessDeletion, EndlessWrites, Missing, LeftOver, Different, FailedCheck, FailedStep}

// Final reports whether no more waiting can undo what the check has found.
func (c Check) Final() bool { return c == Panic || c == Deleted }

// Compares reports whether the check is one of [Reference.Compare].
func (c Check) Compares() bool {
	return slices.Contains([]Check{Deleted, DataGone, EndlessDeletion, Missing, LeftOver, Different}, c)
}

// Difference is one thing that went wrong in a run.
type Difference struct {
	Check Check `json:"check"`
	// Subject is an object, a step, or the operator. Kind is the object's kind, if it is one.
	Subject string `json:"subject"`
	Kind    string `json:"kind,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Fields go from the clean runs' values to those of this run.
	Fields []Field `json:"fields,omitempty"`
}

// About returns a difference that concerns an object.
func About(check Check, key Key, detail string, fields ...Field) Difference {
	return Difference{Check: check, Subject: key.String(), Kind: key.Kind, Detail: detail, Fields: fields}
}

// Title says in one sentence what went wrong.
func (d Difference) Title() string {
	title := fmt.Sprintf(map[Check]string{
		Panic: "%s has panicked", Deleted: "%s was deleted", DataGone: "Data is gone from %s", EndlessDeletion: "The deletion of %s never ends",
		EndlessWrites: "The writes to %s never stop", Missing: "%s is missing", LeftOver: "%s is left over", Different: "%s is different",
		FailedCheck: "A check has failed: %s", FailedStep: "A step has failed: %s",
	}[d.Check], d.Subject)
	if d.Check == Different && len(d.Fields) > 0 {
		title += " in " + d.Fields[0].Path
	}
	return title
}

// Cause is the same for differences that probably come from one bug, whatever their objects are called.
func (d Difference) Cause() string { return string(d.Check) + ": " + cmp.Or(d.Kind, d.Subject) }

// Like reports whether a difference has the cause of another, and for [Different] also its first field.
func (d Difference) Like(other Difference) bool {
	return d.Cause() == other.Cause() && (d.Check != Different || slices.ContainsFunc(d.Fields, func(f Field) bool { return f.Pattern() == other.Fields[0].Pattern() }))
}

// number matches a number, or a hash.
var number = regexp.MustCompile(`[0-9a-f]*\d[0-9a-f]*`)

// Pattern is the same for two fields whose paths and values differ only in numbers.
func (f Field) Pattern() string {
	return number.ReplaceAllString(f.Path+"\x00"+f.From+"\x00"+f.To, "N")
}

// String gives the title, and below it the detail and the first few fields.
func (d Difference) String() string {
	const shown = 5
	lines := []string{d.Title()}
	if d.Detail != "" {
		lines = append(lines, strings.Split(d.Detail, "\n")...)
	}
	for _, f := range d.Fields[:min(shown, len(d.Fields))] {
		lines = append(lines, fmt.Sprintf("%s is %.200q, and in the clean runs %.200q", f.Path, f.To, f.From))
	}
	if len(d.Fields) > shown {
		lines = append(lines, fmt.Sprintf("and %d more fields", len(d.Fields)-shown))
	}
	return strings.Join(lines, "\n  ")
}

// Sort puts the gravest differences first. Among equals, claims come first and pods last, since a pod only follows its
// owner.
func Sort(all []Difference) []Difference {
	rank := func(d Difference) int {
		return map[string]int{"PersistentVolumeClaim": -1, "PersistentVolume": 1, "Pod": 2}[d.Kind]
	}
	slices.SortFunc(all, func(a, b Difference) int {
		return cmp.Or(slices.Index(gravity, a.Check)-slices.Index(gravity, b.Check), rank(a)-rank(b), strings.Compare(a.Subject, b.Subject))
	})
	return all
}
