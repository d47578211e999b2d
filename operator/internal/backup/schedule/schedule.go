// Package schedule parses cron expressions, and works out when backups are due.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no files of time zones.

	"github.com/robfig/cron/v3"
)

// Schedule is the series of times at which backups are due.
type Schedule struct{ cron.Schedule }

// Parse reads a cron expression in a time zone, or in UTC if that is empty.
func Parse(expression, zone string, now time.Time) (Schedule, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return Schedule{}, fmt.Errorf("timeZone %q is not an IANA name, such as Europe/Berlin", zone)
	}
	if strings.Contains(expression, "TZ=") {
		return Schedule{}, errors.New("the time zone belongs in timeZone")
	}
	fields := strings.Fields(strings.ToLower(expression))
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	switch s := parsed.(type) {
	case *cron.SpecSchedule:
		s.Location = location
	case cron.ConstantDelaySchedule:
		// The cron library would silently round a period below one second up to one second.
		if given, _ := time.ParseDuration(fields[1]); given < time.Second {
			return Schedule{}, errors.New("the shortest time between backups is 1s")
		}
		parsed = every(s.Delay)
	}
	if err == nil && parsed.Next(now).IsZero() {
		err = errors.New("no such day ever comes")
	}
	return Schedule{parsed}, err
}

// every is the schedule of "@every". Its times are multiples of its period, so they do not depend on when it is asked.
type every time.Duration

func (e every) Next(after time.Time) time.Time {
	return after.Truncate(time.Duration(e)).Add(time.Duration(e))
}

// Due returns the latest scheduled time that is after since and not after now. ok is false if there is none. Earlier
// times that were missed are skipped.
func (s Schedule) Due(since, now time.Time) (due time.Time, ok bool) {
	// Search backwards in doubling steps, which stays fast however long ago since is.
	for back := time.Second; ; back *= 2 {
		from, last := now.Add(-back), back >= min(now.Sub(since), 1<<61)
		if from.Before(since) {
			from = since
		}
		for t := s.Next(from); !t.IsZero() && !t.After(now); t = s.Next(t) {
			due, ok = t, true
		}
		if ok || last {
			return due, ok
		}
	}
}
