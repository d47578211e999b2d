package traffic

import (
	"errors"
	"fmt"
	"testing"
	"time"
)

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func call(began, ended int, kind Kind, value string, outcome Outcome, found string) Call {
	return Call{Key: "k", Began: at(began), Ended: at(ended), Kind: kind, Value: value, Expected: "a", Outcome: outcome, Found: found}
}

func TestHistoriesAreJudged(t *testing.T) {
	first := call(0, 1, Put, "a", Answered, "")
	read := func(second int, found string) Call { return call(second, second+1, Get, "", Answered, found) }
	for name, c := range map[string]struct {
		rest []Call
		want error
	}{
		"a read finds the write":                {[]Call{read(2, "a")}, nil},
		"an acknowledged write is lost":         {[]Call{read(2, "")}, ErrNotLinearizable},
		"a read overlaps a write":               {[]Call{call(2, 6, Put, "b", Answered, "a"), read(3, "a")}, nil},
		"a read is stale":                       {[]Call{call(2, 3, Put, "b", Answered, "a"), read(4, "a")}, ErrNotLinearizable},
		"a write that timed out lands late":     {[]Call{call(2, 3, Put, "b", Unknown, ""), read(4, "a"), read(6, "b")}, nil},
		"a write that timed out never lands":    {[]Call{call(2, 3, Put, "b", Unknown, ""), read(4, "a")}, nil},
		"a write that timed out is taken back":  {[]Call{call(2, 3, Put, "b", Unknown, ""), read(4, "b"), read(6, "a")}, ErrNotLinearizable},
		"a write that was never sent is found":  {[]Call{call(2, 3, Put, "b", NoEffect, ""), read(4, "b")}, ErrNotLinearizable},
		"two swaps of one value both succeed":   {[]Call{call(2, 5, Swap, "b", Answered, "a"), call(2, 5, Swap, "c", Answered, "a")}, ErrNotLinearizable},
		"one of two swaps of one value fails":   {[]Call{call(2, 5, Swap, "b", Answered, "a"), call(2, 5, Swap, "c", Answered, "b"), read(6, "b")}, nil},
		"a key that was deleted is there again": {[]Call{call(2, 3, Delete, "", Answered, "a"), read(4, "a")}, ErrNotLinearizable},
	} {
		if got := Linearizable(append([]Call{first}, c.rest...), time.Minute); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if got := Linearizable(Until([]Call{first, read(2, "a"), read(4, "")}, at(4)), time.Minute); got != nil {
		t.Errorf("a loss after the end counts: %v", got)
	}
}

func TestACheckThatRunsOutOfTimeIsUndecided(t *testing.T) {
	var history []Call
	for i := range 60 {
		history = append(history, call(0, 1, Put, fmt.Sprint(i), Unknown, ""))
	}
	if got := Linearizable(append(history, call(2, 3, Get, "", Answered, "never written")), 10*time.Millisecond); !errors.Is(got, ErrUndecided) {
		t.Errorf("got %v", got)
	}
}
