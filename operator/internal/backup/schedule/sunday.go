package schedule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	dayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	dayRange = regexp.MustCompile(`^(\w+)(?:-(\w+)(?:/([1-9][0-9]?))?)?$`)
)

// sundayAsZero rewrites a day-of-week field to use 0 for Sunday. Standard cron also accepts 7, even at the end of a
// range, but the cron library does not.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		m := dayRange.FindStringSubmatch(item)
		if m == nil {
			continue
		}
		first, last := dayNumber(m[1]), dayNumber(m[1])
		if m[2] != "" {
			last = dayNumber(m[2])
		}
		if last == 0 && first > 0 {
			last = 7
		}
		if last != 7 || first < 0 || first > last {
			continue
		}
		step, _ := strconv.Atoi(m[3])
		var days []string
		for day := first; day <= last; day += max(step, 1) {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// dayNumber returns the number of a day of the week, given as a number or a name. It is negative for anything else.
func dayNumber(day string) int {
	if number, err := strconv.Atoi(day); err == nil {
		return number
	}
	return slices.Index(dayNames, day)
}
