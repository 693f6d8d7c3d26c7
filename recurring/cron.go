package recurring

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	// The rarest date that does come, a fifth Monday in February, can take 40 years.
	searchYears = 50
	everyHour   = 1<<24 - 1
)

var (
	cronParser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(searchYears)

	// The parser would take these for something else: an empty item in a list, a range from "*".
	malformedField = regexp.MustCompile(`(^| |,),|,( |$)|[*?]-`)
)

func parseCron(line string) (pattern, error) {
	if text, ok := strings.CutPrefix(line, "@every "); ok {
		d, err := time.ParseDuration(text)
		if err != nil {
			return pattern{}, fmt.Errorf("%q is not a duration such as 90s or 1h30m", text)
		}
		return interval(d, 0)
	}
	if n := len(strings.Fields(line)); line[0] != '@' && n != 5 && n != 6 {
		return pattern{}, fmt.Errorf("a cron line has 5 fields (minute hour day month weekday), or 6 with seconds first, not %d", n)
	}
	if malformedField.MatchString(line) {
		return pattern{}, errors.New("a list or range is incomplete: write them as 1,15 and 1-5, without spaces")
	}
	parsed, err := cronParser.Parse(line)
	if err != nil {
		return pattern{}, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return pattern{}, errors.New("it names no times")
	}
	spec.Location = time.UTC
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return pattern{}, errors.New("that date never comes")
	}
	return pattern{step: spec.Next, elapsed: spec.Hour&everyHour == everyHour}, nil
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
