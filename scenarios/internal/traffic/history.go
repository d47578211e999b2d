package traffic

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// These are the errors that [Linearizable] returns.
var (
	ErrNotLinearizable = errors.New("the clients' history is not linearizable")
	ErrUndecided       = errors.New("the check of the clients' history ran out of time")
)

// Kind is the type of an etcd call, such as a get or a put.
type Kind string

// These are the kinds of call. Swap is a transaction that puts a value only if the key has the expected one.
const (
	Get    Kind = "get"
	Put    Kind = "put"
	Delete Kind = "delete"
	Swap   Kind = "swap"
)

// Outcome is what a client knows about the effect of its call.
type Outcome string

// These are the outcomes of a call.
const (
	Answered Outcome = "answered"
	// Unknown is a write that was sent and got no response. It may take effect at any later time, or never.
	Unknown Outcome = "unknown"
	// NoEffect is a call that cannot have changed anything: it was never sent, or it is a read that got no response.
	NoEffect Outcome = "no effect"
)

// Call is one etcd call by one client. An empty string as a value stands for a key that does not exist.
type Call struct {
	Client       int
	Pod, Key     string
	Kind         Kind
	Began, Ended time.Time
	Outcome      Outcome
	// Value is the value to write, and Expected is the value that a Swap requires the key to have.
	Value, Expected string
	// Found is the value that the key had before the call. It is valid only if etcd responded.
	Found string
}

func (c Call) String() string {
	text := fmt.Sprintf("%s to %s client %d at %s: %s %s", c.Began.Format("15:04:05.000000"), c.Ended.Format("05.000000"), c.Client, c.Pod, c.Kind, c.Key)
	switch c.Kind {
	case Put:
		text += fmt.Sprintf(" %q", c.Value)
	case Swap:
		text += fmt.Sprintf(" from %q to %q", c.Expected, c.Value)
	}
	if c.Outcome == Answered {
		return fmt.Sprintf("%s: found %q", text, c.Found)
	}
	return fmt.Sprintf("%s: %s", text, c.Outcome)
}

// after returns the key's value after the call, given its value before.
func (c Call) after(before string) string {
	if c.Kind == Get || c.Kind == Swap && before != c.Expected {
		return before
	}
	return c.Value
}

// Until returns the calls as they were known at time end. A call whose response came later has an unknown outcome.
func Until(history []Call, end time.Time) []Call {
	var known []Call
	for _, c := range history {
		if c.Ended.After(end) && c.Outcome == Answered {
			c.Outcome = Unknown
		}
		if c.Began.Before(end) {
			known = append(known, c)
		}
	}
	return known
}

// Linearizable checks that each key behaved as one register, at which each call took effect at one instant.
func Linearizable(history []Call, limit time.Duration) error {
	register := porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, _ any) (bool, any) {
			c, value := input.(Call), state.(string)
			return c.Outcome != Answered || c.Found == value, c.after(value)
		},
	}
	byKey := map[string][]porcupine.Operation{}
	for _, c := range history {
		operation := porcupine.Operation{Input: c, Call: int64(c.Began.Sub(history[0].Began)), Return: int64(c.Ended.Sub(history[0].Began))}
		if c.Outcome == Unknown {
			operation.Return = math.MaxInt64
		}
		if c.Outcome == Answered || c.Outcome == Unknown && c.Kind != Get {
			byKey[c.Key] = append(byKey[c.Key], operation)
		}
	}
	var undecided error
	end := time.Now().Add(limit)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		// Porcupine takes a limit of zero as no limit, so at least a millisecond is given.
		switch porcupine.CheckOperationsTimeout(register, byKey[key], max(time.Until(end), time.Millisecond)) {
		case porcupine.Illegal:
			return fmt.Errorf("%w: no order of the %d calls on %s explains what they found; see history.log", ErrNotLinearizable, len(byKey[key]), key)
		case porcupine.Unknown:
			undecided = fmt.Errorf("%w at %s", ErrUndecided, key)
		}
	}
	return undecided
}
