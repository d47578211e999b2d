package schedule

import (
	"strings"
	"testing"
	"time"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return moment
}

func TestOnlyTheLatestMissedTimeIsDue(t *testing.T) {
	for _, c := range []struct{ expression, zone, since, now, want string }{
		{"0 * * * *", "", "2026-01-01T00:00:00Z", "2026-01-01T00:59:59Z", ""},
		{"0 * * * *", "", "2026-01-01T00:00:00Z", "2026-01-01T01:00:00Z", "2026-01-01T01:00:00Z"},
		{" 0 * * * *\r\n", "", "2020-01-01T00:00:00Z", "2026-01-01T05:30:00Z", "2026-01-01T05:00:00Z"},
		{"@every 1s", "", "2000-01-01T00:00:00Z", "2026-01-01T05:30:00Z", "2026-01-01T05:30:00Z"},
		{"0 3 * * *", "", "2026-07-01T00:00:00Z", "2026-07-01T12:00:00+09:00", "2026-07-01T03:00:00Z"},
		{"0 3 * * *", "Europe/Berlin", "2026-07-01T00:00:00Z", "2026-07-01T12:00:00Z", "2026-07-01T01:00:00Z"},
		{"0 3 * * *", "Europe/Berlin", "2026-01-01T00:00:00Z", "2026-01-01T12:00:00Z", "2026-01-01T02:00:00Z"},
		{"0 0 29 2 *", "", "2023-01-01T00:00:00Z", "2026-01-01T00:00:00Z", "2024-02-29T00:00:00Z"},
	} {
		s, err := Parse(c.expression, c.zone, at(t, c.now))
		if err != nil {
			t.Fatal(err)
		}
		due, ok := s.Due(at(t, c.since), at(t, c.now))
		if ok != (c.want != "") || ok && !due.Equal(at(t, c.want)) {
			t.Errorf("%+v: got %s, %t", c, due, ok)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for _, c := range []struct{ expression, zone, want string }{
		{"0 25 * * *", "", "above maximum"},
		{"0 0 * * * *", "", "exactly 5 fields"},
		{"0 0 30 2 *", "", "no such day"},
		{"@every 10ms", "", "shortest"},
		{"@every", "", "unrecognized"},
		{"TZ=UTC", "", "belongs in timeZone"},
		{"@daily", "Local", "IANA"},
		{" ", "", "empty"},
	} {
		if _, err := Parse(c.expression, c.zone, time.Now()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestWhatCronTakesIsRead(t *testing.T) {
	// The first of January 2026 is a Thursday.
	for expression, want := range map[string]string{
		"0 0 * * 7":       "4 11 18 25",
		"0 0 * * 07":      "4 11 18 25",
		"0 0 * * 6-7":     "3 4 10 11",
		"0 0 * * 1,7":     "4 5 11 12",
		"0 0 * * 1-7/2":   "2 4 5 7",
		"0 0 * * 2-7/2":   "3 6 8 10",
		"0 0 * * 7-7":     "4 11 18 25",
		"0 0 * * Sat-Sun": "3 4 10 11",
		"0 0 * * sun-sun": "4 11 18 25",
		"0 0 7 JAN 0-7":   "2 3 4 5",
		"@Daily":          "2 3 4 5",
		"@WEEKLY":         "4 11 18 25",
		"@Every  24H":     "2 3 4 5",
	} {
		moment := at(t, "2026-01-01T00:00:00Z")
		s, err := Parse(expression, "", moment)
		if err != nil {
			t.Errorf("%s: %v", expression, err)
			continue
		}
		var days []string
		for range 4 {
			moment = s.Next(moment)
			days = append(days, moment.Format("2"))
		}
		if got := strings.Join(days, " "); got != want {
			t.Errorf("%s falls on the days %s, want %s", expression, got, want)
		}
	}
}
