package recurring

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	// The rarest date that does come, a fifth Monday in February, can take 40 years.
	searchYears = 50
	everyHour   = 1<<24 - 1
	// anyDay is the bit by which the parser marks a day field that has a bare "*" anywhere in its list.
	anyDay = 1 << 63
)

var (
	cronParser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.Extended).WithMaxSearchYears(searchYears)

	// The parser would take these for something else: an empty item in a list, a range from "*".
	malformedField = regexp.MustCompile(`(^| |,),|,( |$)|[*?]-`)

	numberedWeekday = regexp.MustCompile(`(^|[,-])\d`)
)

func parseCron(line string) (pattern, error) {
	if text, ok := strings.CutPrefix(line, "@every "); ok {
		d, err := time.ParseDuration(text)
		if err != nil {
			return pattern{}, fmt.Errorf("%q is not a duration such as 90s or 1h30m", text)
		}
		return interval(d, 0)
	}
	if malformedField.MatchString(line) {
		return pattern{}, errors.New("a list or range is incomplete: write them as 1,15 and 1-5, without spaces")
	}
	eitherDay := false
	if line[0] != '@' {
		fields, err := cronFields(line)
		if err != nil {
			return pattern{}, err
		}
		line = strings.Join(fields, " ")
		// As in crontab(5), a field that begins with a star does not count as restricted, even with a step.
		eitherDay = !strings.ContainsAny(fields[dayField][:1]+fields[weekdayField][:1], "*?")
	}
	parsed, err := cronParser.Parse(line)
	if err != nil {
		return pattern{}, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return pattern{}, errors.New("it names no times")
	}
	spec.Location, spec.DowOrDom = time.UTC, eitherDay
	spec.Dom &^= anyDay
	spec.Dow &^= anyDay
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return pattern{}, errors.New("that date never comes")
	}
	return pattern{step: spec.Next, elapsed: spec.Hour&everyHour == everyHour}, nil
}

// The places of the day fields in a line with seconds first.
const dayField, weekdayField = 3, 5

// cronFields returns a line's six fields, with seconds first. It refuses one that dialects read differently.
func cronFields(line string) ([]string, error) {
	fields := strings.Fields(line)
	written := len(fields)
	switch {
	case written == 5:
		fields = slices.Insert(fields, 0, "0")
	case written != 6:
		return nil, fmt.Errorf("a cron line has 5 fields (minute hour day month weekday), or 6 with seconds first, not %d", written)
	case fields[dayField-1] == "?" || fields[weekdayField-1] == "?":
		// Only AWS has a "?" there. Its lines have no seconds, and end with a year.
		if fields[5] != "*" {
			return nil, errors.New(`it ends with a year, as on AWS, and a schedule cannot end: write "*" for the year`)
		}
		fields = slices.Insert(fields[:5], 0, "0")
	}
	if written == 6 && fields[dayField] == "?" && numberedWeekday.MatchString(fields[weekdayField]) {
		return nil, errors.New("weekday 1 is Sunday to AWS and Quartz, and Monday to cron: name the days, as in mon-fri")
	}
	for i, field := range fields {
		if strings.Contains(field, "?") && i != dayField && i != weekdayField {
			return nil, errors.New(`"?" stands only for the day of the month or the weekday: write "*" or a number`)
		}
	}
	return fields, nil
}

// maxInterval is far beyond any use, and far from overflowing a Duration.
const maxInterval = 10 * 366 * day

var errInterval = errors.New("an interval is a whole number of seconds, from 1 second to 10 years")

// interval matches every d, counting from shift past the start of 1970.
func interval(d, shift time.Duration) (pattern, error) {
	if d < time.Second || d > maxInterval || d%time.Second != 0 {
		return pattern{}, errInterval
	}
	length, origin := int64(d/time.Second), int64(shift/time.Second)
	return pattern{
		step: func(t time.Time) time.Time {
			past := ((t.Unix()-origin)%length + length) % length
			return time.Unix(t.Unix()-past+length, 0).UTC()
		},
		elapsed:  d <= time.Hour,
		zoneless: d < time.Hour && time.Hour%d != 0,
	}, nil
}
