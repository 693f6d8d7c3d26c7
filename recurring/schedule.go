package recurring

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a worker in a bare container must know the zones that the others do
)

const (
	maxScheduleLength = 1000
	day               = 24 * time.Hour
)

// A Schedule is an endless series of instants. It depends on nothing but its
// text and time zone, and is safe for concurrent use.
type Schedule struct {
	pattern
	zone *time.Location
}

// A pattern picks readings of a wall clock, which it handles as times in UTC
// so that clock changes stay out of its arithmetic.
type pattern struct {
	// step returns the first matching reading after the given one.
	step func(time.Time) time.Time
	// elapsed marks a pattern that matches every hour or more often. It fires
	// whenever the clock shows a match, even a second time.
	elapsed bool
	// zoneless marks a pattern that has no tie to the hours of any zone.
	zoneless bool
}

// ParseSchedule reads a cron line such as "30 9 * * mon-fri" or a phrase such
// as "every weekday at 9:30am". The zone is an IANA name; empty means UTC.
func ParseSchedule(text, zone string) (*Schedule, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	if len(text) > maxScheduleLength {
		return nil, fmt.Errorf("schedule is %d bytes long: the limit is %d", len(text), maxScheduleLength)
	}
	p, err := parsePattern(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w", text, err)
	}
	return &Schedule{p, location}, nil
}

func parsePattern(text string) (pattern, error) {
	switch {
	case text == "":
		return pattern{}, errors.New(`it is empty: write a cron line or a phrase such as "every day at noon"`)
	case strings.HasPrefix(text, "tz="), strings.HasPrefix(text, "cron_tz="):
		return pattern{}, errors.New("give the time zone apart from the schedule")
	case text[0] >= 'a' && text[0] <= 'z':
		return parsePhrase(text)
	default:
		return parseCron(text)
	}
}

// zones saves reading a file for each task at each of its times.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("time zone %q differs between machines: use an IANA name such as Europe/Paris", name)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as Europe/Paris", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// Next returns the first time strictly after t, in the schedule's zone.
//
// A fixed time that a clock change skips comes at the first instant after the
// gap, and one that repeats comes the first time only. A schedule that runs
// every hour or more often carries on through both as time elapses.
func (s *Schedule) Next(t time.Time) time.Time {
	if s.zoneless {
		return s.step(t.UTC()).In(s.zone)
	}
	// Walk the spans in which the zone keeps one offset. All readings before
	// passed have been shown or jumped over; no clock has gone back by two
	// days, so starting that much earlier finds them all.
	from := t.Unix() + 1
	passed := int64(math.MinInt64)
	for start := from - int64(2*day/time.Second); ; {
		offset, end := s.span(start)
		if end > from {
			earliest := max(start, from)
			reading := earliest + offset
			if !s.elapsed && (start >= from || passed > reading) {
				reading = passed
			}
			match := s.step(time.Unix(reading-1, 0).UTC()).Unix()
			if at := max(match-offset, earliest); at < end {
				return time.Unix(at, 0).In(s.zone)
			}
		}
		start, passed = end, max(passed, end+offset)
	}
}

// span returns the zone's offset at a Unix time, and how long it is sure to last.
func (s *Schedule) span(at int64) (offset, end int64) {
	t := time.Unix(at, 0).In(s.zone)
	_, seconds := t.Zone()
	_, until := t.ZoneBounds()
	switch {
	case until.IsZero():
		return int64(seconds), math.MaxInt64
	case !until.After(t): // on the last day of a leap year, ZoneBounds ends the year early
		return int64(seconds), at + 3600
	default:
		return int64(seconds), until.Unix()
	}
}

// between returns the times after from, up to and including to.
func (s *Schedule) between(from, to time.Time) []time.Time {
	var times []time.Time
	for t := s.Next(from); !t.After(to); t = s.Next(t) {
		times = append(times, t)
	}
	return times
}

// latest returns the last n of the times between from and to. It looks back
// from the end, so a long outage costs no more than a short one.
func (s *Schedule) latest(n int, from, to time.Time) []time.Time {
	whole := to.Sub(from)
	for window := min(time.Second, whole); ; window += min(window, whole-window) {
		if times := s.between(to.Add(-window), to); window == whole || len(times) >= n {
			return times[max(0, len(times)-n):]
		}
	}
}
