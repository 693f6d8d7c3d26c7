package recurring

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func mustSchedule(t testing.TB, text, zone string) *Schedule {
	t.Helper()
	s, err := ParseSchedule(text, zone)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func instant(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

func TestNextTimes(t *testing.T) {
	const friday = "2025-01-03T10:00:00Z"
	for _, c := range []struct{ text, zone, from, want string }{
		{"0 2 * * *", "America/Los_Angeles", "2025-03-08T10:00:00Z", "2025-03-09T03:00:00-07:00 2025-03-10T02:00:00-07:00"},
		{"0,30 2,3 * * *", "America/Los_Angeles", "2025-03-09T00:00:00Z", "2025-03-09T03:00:00-07:00 2025-03-09T03:30:00-07:00"},
		{"30 1 * * *", "America/Los_Angeles", "2021-11-07T01:10:00-08:00", "2021-11-08T01:30:00-08:00"},
		{"30 * * * *", "America/Los_Angeles", "2025-03-09T01:00:00-08:00", "2025-03-09T01:30:00-08:00 2025-03-09T03:30:00-07:00"},
		{"every hour", "America/Los_Angeles", "2021-11-07T00:30:00-07:00", "2021-11-07T01:00:00-07:00 2021-11-07T01:00:00-08:00"},
		{"every 7 minutes", "America/Los_Angeles", "2021-11-07T01:50:00-07:00", "2021-11-07T01:51:00-07:00 2021-11-07T01:58:00-07:00 2021-11-07T01:05:00-08:00"},
		{"every day at noon", "Pacific/Apia", "2011-12-29T13:00:00-10:00", "2011-12-31T00:00:00+14:00 2011-12-31T12:00:00+14:00"},
		{"@daily", "Europe/Paris", "2040-12-30T12:00:00Z", "2040-12-31T00:00:00+01:00 2041-01-01T00:00:00+01:00 2041-01-02T00:00:00+01:00"},
		{"every hour", "Asia/Kolkata", friday, "2025-01-03T16:00:00+05:30"},
		{"0 0 13 * FRI", "", friday, "2025-01-10T00:00:00Z 2025-01-13T00:00:00Z 2025-01-17T00:00:00Z"},
		{"0 0 */2 * 1", "", friday, "2025-01-13T00:00:00Z 2025-01-27T00:00:00Z 2025-02-03T00:00:00Z"},
		{"0 0 1-7 * */7", "", friday, "2025-01-05T00:00:00Z 2025-02-02T00:00:00Z"},
		{"0 0 1-31/2 * 1", "", friday, "2025-01-05T00:00:00Z 2025-01-06T00:00:00Z"},
		{"0 0 1,* * 1", "", friday, "2025-01-04T00:00:00Z"},
		{"0 12 * * ? *", "", friday, "2025-01-03T12:00:00Z 2025-01-04T12:00:00Z"},
		{"15 10 1 * ? *", "", friday, "2025-02-01T10:15:00Z"},
		{"0 18 ? * MON-THU *", "", friday, "2025-01-06T18:00:00Z 2025-01-07T18:00:00Z"},
		{"0 0 12 ? * tue#2", "", friday, "2025-01-14T12:00:00Z"},
		{"0 0 12 * * ?", "", friday, "2025-01-03T12:00:00Z 2025-01-04T12:00:00Z"},
		{"0 12 ? * 1", "", friday, "2025-01-06T12:00:00Z"},
		{"@yearly", "Europe/Paris", "9998-06-01T00:00:00Z", "9999-01-01T00:00:00+01:00"},
		{"every 3660 days", "", "0001-01-01T00:00:00Z", "0005-12-08T00:00:00Z"},
		{"*/20 * * * * *", "", "2025-01-03T10:00:19.999Z", "2025-01-03T10:00:20Z 2025-01-03T10:00:40Z"},
		{"0 0 29 2 *", "", "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"0 0 * * 7", "", friday, "2025-01-05T00:00:00Z"},
		{"0 0 L * *", "", friday, "2025-01-31T00:00:00Z 2025-02-28T00:00:00Z"},
		{"0 0 * * mon#2", "", friday, "2025-01-13T00:00:00Z 2025-02-10T00:00:00Z"},
		{"@every 90m", "", friday, "2025-01-03T10:30:00Z 2025-01-03T12:00:00Z"},
		{"every 2 weeks on monday at 9am", "", friday, "2025-01-06T09:00:00Z 2025-01-20T09:00:00Z"},
		{"every 3 days at 6pm", "", friday, "2025-01-03T18:00:00Z 2025-01-06T18:00:00Z"},
	} {
		s, at := mustSchedule(t, c.text, c.zone), instant(c.from)
		for want := range strings.FieldsSeq(c.want) {
			at = s.Next(at)
			if at.Format(time.RFC3339) != want {
				t.Errorf("%q in %q: got %s, want %s", c.text, c.zone, at.Format(time.RFC3339), want)
				break
			}
		}
	}
}

func TestTimesOnTheDayOfAClockChange(t *testing.T) {
	for _, c := range []struct {
		text, from, to string
		want           int
	}{
		{"0 2 * * *", "2025-03-08T23:59:59-08:00", "2025-03-09T23:59:59-07:00", 1},
		{"* * * * *", "2025-03-08T23:59:59-08:00", "2025-03-09T23:59:59-07:00", 1380},
		{"* * * * *", "2021-11-06T23:59:59-07:00", "2021-11-07T23:59:59-08:00", 1500},
		{"30 1 * * *", "2021-11-06T23:59:59-07:00", "2021-11-07T23:59:59-08:00", 1},
	} {
		if got := len(mustSchedule(t, c.text, "America/Los_Angeles").between(instant(c.from), instant(c.to))); got != c.want {
			t.Errorf("%q up to %s fires %d times, want %d", c.text, c.to, got, c.want)
		}
	}
}

var phrases = map[string]string{
	"every second":                              "* * * * * *",
	"every 5 minutes":                           "*/5 * * * *",
	"every hour":                                "@hourly",
	"every hour at minute 12":                   "12 * * * *",
	"every 6 hours":                             "0 */6 * * *",
	"every day":                                 "@daily",
	"  Every  DAY at\tNoon ":                    "0 12 * * *",
	"at 5am every day":                          "0 5 * * *",
	"every day at 12am and 12 pm":               "0 0,12 * * *",
	"every day at 23:59:30":                     "30 59 23 * * *",
	"every weekday at 9:30am":                   "30 9 * * 1-5",
	"every weekend at 10pm":                     "0 22 * * sat,sun",
	"every monday at 18:00":                     "0 18 * * mon",
	"every mon, tues, and thurs at 2:30am":      "30 2 * * 1,2,4",
	"every week":                                "@weekly",
	"every week on friday":                      "0 0 * * 5",
	"every month on the 1st at midnight":        "@monthly",
	"every month on the 15th and last day":      "0 0 15,L * *",
	"every 3 months on the 2nd at 1:30am":       "30 1 2 1,4,7,10 *",
	"every month on the 31st at 6am, 6pm, noon": "0 6,12,18 31 * *",
}

func TestPhrasesMatchTheirCronLines(t *testing.T) {
	for text, line := range phrases {
		phrase, cron := mustSchedule(t, text, "America/New_York"), mustSchedule(t, line, "America/New_York")
		at := instant("2025-03-08T00:00:00Z")
		for range 500 {
			got, want := phrase.Next(at), cron.Next(at)
			if !got.Equal(want) {
				t.Errorf("%q after %s = %s, but %q gives %s", text, at, got, line, want)
				break
			}
			at = got
		}
	}
}

func TestBadSchedulesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                   "empty",
		"0 0 30 2 *":                         "never comes",
		"0 0 31 4,6 *":                       "never comes",
		"* * * *":                            "not 4",
		"61 * * * *":                         "above maximum",
		", * * * *":                          "incomplete",
		"0 9, 17 * * *":                      "incomplete",
		"0 12 ? * 2 *":                       "name the days",
		"0 0 12 ? * 2-6":                     "name the days",
		"0 12 * * ? 2030":                    "ends with a year",
		"0 0 12 * * ? *":                     "not 7",
		"? 12 * * *":                         "stands only for",
		"*/9223372036854775807 * * * *":      "step",
		"*/0 * * * *":                        "positive",
		"0 0 L-9223372036854775807 * *":      "offset",
		"@every -1h":                         "from 1 second",
		"@every 2562047h":                    "10 years",
		"every 9223372036854775807 weeks":    "10 years",
		"every 9223372036854775808 seconds":  "10 years",
		"every 9223372036854775807 months":   "divide 12",
		"TZ=UTC":                             "time zone",
		"@manual":                            "no times",
		"@reboot":                            "@reboot",
		"@every 10ms":                        "whole number of seconds",
		"daily":                              `starts with "every"`,
		"every 0 minutes":                    "from 1 second",
		"every 9999999999999 hours":          "10 years",
		"every blue moon":                    `"blue moon"`,
		"every day at 9":                     "9am or 9pm",
		"every day at 13pm":                  `"13pm"`,
		"every day at 24:00":                 `"24:00"`,
		"every 2 mondays":                    "days of the week",
		"every 5 minutes on monday":          "use a cron line",
		"every 5 months":                     "divide 12",
		"every month on the 32nd":            `"the 32nd"`,
		strings.Repeat("1,", 600) + "1 * *":  "limit",
		"every day at noon America/New_York": "time of day",
	} {
		if _, err := ParseSchedule(text, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %v, want an error with %q", text, err, cause)
		}
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "+02:00"} {
		if _, err := ParseSchedule("@daily", zone); err == nil || !strings.Contains(err.Error(), zone) {
			t.Errorf("zone %q: got %v", zone, err)
		}
	}
}

func TestLatestIsTheTailOfAllTimes(t *testing.T) {
	now := instant("2021-11-07T12:00:00.5Z")
	for _, text := range []string{"every minute", "30 1 * * *", "* * 3 * * sat"} {
		s := mustSchedule(t, text, "America/Los_Angeles")
		all := s.between(now.Add(-9*day), now)
		for _, n := range []int{1, 5, 1000} {
			if got, want := s.latest(n, now.Add(-9*day), now), all[max(0, len(all)-n):]; !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Errorf("%q: got %d of the last %d times, from %s; want from %s", text, len(got), n, got[0], want[0])
			}
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for phrase, line := range phrases {
		f.Add(phrase, uint32(1636275600))
		f.Add(line, uint32(1741514400))
	}
	f.Fuzz(func(t *testing.T, text string, unix uint32) {
		s, err := ParseSchedule(text, "America/Los_Angeles")
		if err != nil {
			return
		}
		from := time.Unix(int64(unix), 0)
		next := s.Next(from)
		if !next.After(from) {
			t.Fatalf("%q after %s = %s", text, from, next)
		}
		if again := s.Next(from.Add(next.Sub(from) / 2)); !again.Equal(next) {
			t.Fatalf("%q gives %s from %s, but %s from halfway there", text, next, from, again)
		}
	})
}
