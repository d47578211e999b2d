// Package invariant judges a recorded history by the operator's six promises. Each promise is a pure function from a
// history to a [Verdict]. The evidence is what etcd, the API and the volumes have shown. The operator's status can break a
// promise, but is never taken as proof that one was kept.
package invariant

import (
	"errors"
	"fmt"
	"slices"

	"github.com/holdfast-etcd/holdfast/scenarios/internal/recorder"
)

// Promise names one of the operator's guarantees. It is also an error, so that errors.Is can tell which one was broken.
type Promise string

// These are the six promises. docs/checks.md says what each means.
const (
	Durable     Promise = "Durable"
	OneHistory  Promise = "One history"
	Quorum      Promise = "Quorum"
	Consent     Promise = "Consent"
	Convergence Promise = "Convergence"
	Rest        Promise = "Rest"
)

func (p Promise) Error() string { return "broken promise " + string(p) }

// ErrInconclusive is returned for a check that could not be made.
var ErrInconclusive = errors.New("inconclusive")

// Violation is one way in which a history breaks a promise.
type Violation struct {
	Promise Promise
	Detail  string
}

func (v Violation) Error() string { return v.Promise.Error() + ": " + v.Detail }

func (v Violation) Unwrap() error { return v.Promise }

// Verdict is what the checks have found. The zero value is a history that keeps the promises.
type Verdict struct {
	Violations []Violation
	// Undecided says what could not be checked.
	Undecided []string
}

// Holds reports whether every check was made and none found a violation.
func (v Verdict) Holds() bool { return len(v.Violations)+len(v.Undecided) == 0 }

// And returns the union of the verdicts, without duplicates.
func (v Verdict) And(others ...Verdict) Verdict {
	all := Verdict{slices.Clone(v.Violations), slices.Clone(v.Undecided)}
	for _, other := range others {
		for _, violation := range other.Violations {
			all.breaks(violation.Promise, "%s", violation.Detail)
		}
		for _, text := range other.Undecided {
			all.undecided("%s", text)
		}
	}
	return all
}

// Err returns the violations as an error. If there are none but a check could not be made, it returns [ErrInconclusive],
// and otherwise nil.
func (v Verdict) Err() error {
	var errs []error
	for _, violation := range v.Violations {
		errs = append(errs, violation)
	}
	if len(errs) == 0 {
		for _, text := range v.Undecided {
			errs = append(errs, fmt.Errorf("%w: %s", ErrInconclusive, text))
		}
	}
	return errors.Join(errs...)
}

func (v *Verdict) breaks(p Promise, format string, args ...any) {
	if violation := (Violation{p, fmt.Sprintf(format, args...)}); !slices.Contains(v.Violations, violation) {
		v.Violations = append(v.Violations, violation)
	}
}

func (v *Verdict) undecided(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(v.Undecided, text) {
		v.Undecided = append(v.Undecided, text)
	}
}

// incomplete reports whether the history has a gap, and if so marks the verdict as undecided. A promise that depends on
// every change could otherwise seem kept or broken when it is not.
func (v *Verdict) incomplete(h recorder.History) bool {
	for _, gap := range h.Gaps {
		v.undecided("the record has a gap: %s", gap)
	}
	return len(h.Gaps) > 0
}

// CheckPast checks One history, Quorum and Consent. These depend only on what has already happened, so the cluster need not
// have settled.
func CheckPast(h recorder.History) Verdict {
	return CheckOneHistory(h).And(CheckQuorum(h), CheckConsent(h))
}
