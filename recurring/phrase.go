package recurring

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	timeFirst   = regexp.MustCompile(`^(at .+) (every .+)$`)
	phraseParts = regexp.MustCompile(`^every (?:(\d+) )?(.+?)(?: on (.+?))?(?: at (.+))?$`)
	listComma   = regexp.MustCompile(` ?, ?(?:and )?| and `)
	clockTime   = regexp.MustCompile(`^(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(am|pm)?$`)
	minutePast  = regexp.MustCompile(`^minute ([0-5]?\d)$`)
	dayOfMonth  = regexp.MustCompile(`^(?:the )?([1-9]|[12]\d|3[01])(?:st|nd|rd|th)?$`)

	units = map[string]time.Duration{
		"second": time.Second, "sec": time.Second, "minute": time.Minute, "min": time.Minute,
		"hour": time.Hour, "day": day, "week": 7 * day,
	}
)

// A phrase is "every [count] unit [on days] [at times]".
type phrase struct {
	count        int
	unit, on, at string
}

// parsePhrase reads text in lower case with single spaces.
func parsePhrase(text string) (pattern, error) {
	m := phraseParts.FindStringSubmatch(timeFirst.ReplaceAllString(text, "$2 $1"))
	if m == nil {
		return pattern{}, errors.New(`a phrase starts with "every", as in "every 5 minutes" or "every day at noon"`)
	}
	count, err := strconv.Atoi(cmp.Or(m[1], "1"))
	unit := strings.TrimSuffix(m[2], "s")
	length, known := units[unit]
	if err != nil || count == 0 || known && count > int(maxInterval/length) {
		return pattern{}, errInterval
	}
	p := phrase{count: count, unit: unit, on: m[3], at: m[4]}
	switch {
	case known && length < day:
		return p.withinDay(length)
	case unit == "month":
		return p.atTimes(p.monthly)
	case unit == "day" && p.on == "":
		return p.atTimes(func() (pattern, error) { return interval(time.Duration(count)*day, 0) })
	case unit == "week":
		return p.atTimes(p.weekly)
	case m[1] == "" && p.on == "":
		p.on = m[2]
		return p.atTimes(p.weekly)
	default:
		return pattern{}, errors.New(`after "every" come seconds, minutes, hours, days, weeks, months or days of the week, and only weeks and months take "on"`)
	}
}

func (p phrase) withinDay(unit time.Duration) (pattern, error) {
	minute := 0
	if m := minutePast.FindStringSubmatch(p.at); m != nil && unit == time.Hour {
		minute, _ = strconv.Atoi(m[1])
		p.at = ""
	}
	if p.at != "" || p.on != "" {
		return pattern{}, errors.New(`an interval takes no days or times, except as in "every hour at minute 15": use a cron line`)
	}
	return interval(time.Duration(p.count)*unit, time.Duration(minute)*time.Minute)
}

// weekly matches the midnights that begin the phrase's days of the week.
func (p phrase) weekly() (pattern, error) {
	const firstSunday = 3 * day // of 1970
	var patterns []pattern
	for _, name := range listComma.Split(cmp.Or(p.on, "sunday"), -1) {
		days := weekdays(name)
		if days == nil {
			return pattern{}, fmt.Errorf(`%q is not a unit such as "hour" or a day such as "monday" or "weekday"`, name)
		}
		for _, d := range days {
			each, err := interval(time.Duration(p.count)*7*day, firstSunday+time.Duration(d)*day)
			if err != nil {
				return pattern{}, err
			}
			patterns = append(patterns, each)
		}
	}
	return union(patterns), nil
}

func weekdays(name string) []time.Weekday {
	name = strings.TrimSuffix(name, "s")
	switch name {
	case "weekday":
		return []time.Weekday{time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday}
	case "weekend", "weekend day":
		return []time.Weekday{time.Saturday, time.Sunday}
	}
	for d := range time.Saturday + 1 {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), name) {
			return []time.Weekday{d}
		}
	}
	return nil
}

// monthly matches the midnights that begin the phrase's days of the month.
func (p phrase) monthly() (pattern, error) {
	if 12%p.count != 0 {
		return pattern{}, errors.New("months are counted from January, so their number must divide 12")
	}
	var days, months []string
	for _, name := range listComma.Split(cmp.Or(p.on, "1"), -1) {
		if m := dayOfMonth.FindStringSubmatch(name); m != nil {
			days = append(days, m[1])
		} else if strings.TrimPrefix(name, "the ") == "last day" {
			days = append(days, "L")
		} else {
			return pattern{}, fmt.Errorf(`%q is not a day of the month such as "the 1st" or "the last day"`, name)
		}
	}
	for month := 1; month <= 12; month += p.count {
		months = append(months, strconv.Itoa(month))
	}
	return parseCron(fmt.Sprintf("0 0 %s %s *", strings.Join(days, ","), strings.Join(months, ",")))
}

// atTimes matches the phrase's times on the days whose midnights are given.
func (p phrase) atTimes(days func() (pattern, error)) (pattern, error) {
	midnights, err := days()
	if err != nil {
		return pattern{}, err
	}
	var patterns []pattern
	for _, text := range listComma.Split(cmp.Or(p.at, "midnight"), -1) {
		d, err := timeOfDay(text)
		if err != nil {
			return pattern{}, err
		}
		patterns = append(patterns, pattern{step: func(t time.Time) time.Time { return midnights.step(t.Add(-d)).Add(d) }})
	}
	return union(patterns), nil
}

func timeOfDay(text string) (time.Duration, error) {
	switch text {
	case "midnight":
		return 0, nil
	case "noon":
		return 12 * time.Hour, nil
	}
	invalid := fmt.Errorf("%q is not a time of day such as 9:30am, 18:00, noon or midnight", text)
	m := clockTime.FindStringSubmatch(text)
	if m == nil {
		return 0, invalid
	}
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi(cmp.Or(m[2], "0"))
	second, _ := strconv.Atoi(cmp.Or(m[3], "0"))
	switch half := m[4]; {
	case hour > 23 || minute > 59 || second > 59 || half != "" && (hour < 1 || hour > 12):
		return 0, invalid
	case half == "" && m[2] == "" && hour >= 1 && hour <= 12:
		return 0, fmt.Errorf("%q could be morning or evening: write %[2]dam or %[2]dpm", text, hour)
	case half == "am":
		hour %= 12
	case half == "pm":
		hour = hour%12 + 12
	}
	return time.Duration(hour*3600+minute*60+second) * time.Second, nil
}

// union matches whatever any of the patterns does, as fixed times.
func union(patterns []pattern) pattern {
	return pattern{step: func(t time.Time) time.Time {
		matches := make([]time.Time, len(patterns))
		for i, p := range patterns {
			matches[i] = p.step(t)
		}
		return slices.MinFunc(matches, time.Time.Compare)
	}}
}
