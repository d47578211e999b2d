// Package indexes reads and writes the completion indexes of a Job, such as "0,3-5".
package indexes

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// List holds ranges of indexes, in order.
type List []interval

type interval struct{ first, last int }

// Parse reads a list whose indexes are all below limit. With an error, it returns the valid ranges before the bad one.
func Parse(text string, limit int) (list List, err error) {
	if text == "" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		first, err := strconv.Atoi(from)
		last := first
		if err == nil && isRange {
			last, err = strconv.Atoi(to)
		}
		switch {
		case err != nil:
			return list, fmt.Errorf("%q is neither an index nor a range of indexes", part)
		case isRange && last <= first, len(list) > 0 && first <= list[len(list)-1].last:
			return list, fmt.Errorf("the indexes do not increase at %q", part)
		case last >= limit:
			return list, fmt.Errorf("the index %d is not below %d", last, limit)
		}
		list = append(list, interval{first, last})
	}
	return list, nil
}

// Len returns the number of indexes.
func (l List) Len() (n int) {
	for _, r := range l {
		n += r.last - r.first + 1
	}
	return n
}

// Set returns each index in the list.
func (l List) Set() sets.Set[int] {
	set := sets.New[int]()
	for _, r := range l {
		for i := r.first; i <= r.last; i++ {
			set.Insert(i)
		}
	}
	return set
}

// Format writes indexes as the Job controller does: three or more in a row become a range.
func Format(set sets.Set[int]) string {
	var parts []string
	for rest := sets.List(set); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n] == rest[0]+n {
			n++
		}
		if n < 3 {
			n, parts = 1, append(parts, strconv.Itoa(rest[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", rest[0], rest[n-1]))
		}
		rest = rest[n:]
	}
	return strings.Join(parts, ",")
}
