package table

import (
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/internal/table/locale"
)

const anyOrder = locale.DayFirst | locale.MonthFirst | locale.YearFirst

var orders = [...]locale.Order{locale.DayFirst, locale.MonthFirst, locale.YearFirst}

// parseTime reads a date, perhaps followed by a time of day or an offset.
func parseTime(cell string, possible locale.Order, o *Options) (time.Time, *fault) {
	if d, ok := isoDate(cell); ok && o.Location == time.UTC {
		return d.midnight(), nil
	} else if ok {
		return startOfDay(d.midnight(), o.Location)
	}
	if len(cell) >= len("2006-01-02T15:04:05Z") && cell[10] == 'T' {
		if t, err := time.ParseInLocation(time.RFC3339, cell, time.UTC); err == nil {
			return t, nil
		}
	}
	if d, zone, ok := isoDateWithOffset(cell); ok {
		return startOfDay(d.midnight(), zone)
	}
	text, clock := cutClock(narrow(cell))
	written, ok := splitDate(text, o.words)
	if !ok {
		if whole, _, _ := strings.Cut(cell, "."); len(whole) == 5 && allDigits(whole) {
			return time.Time{}, errDayNumber
		}
		return time.Time{}, errNotDate
	}
	d, f := written.only(possible, o)
	if f != nil {
		return time.Time{}, f
	}
	if clock == "" {
		return startOfDay(d.midnight(), o.Location)
	}
	sinceMidnight, zone, ok := parseClock(clock, o.Location)
	if !ok {
		return time.Time{}, errClock
	}
	return instant(d.midnight().Add(sinceMidnight), zone)
}

// parseExported reads a cell that only its field's layout tag makes sense of.
// It leaves out layouts that would have it guess a century or a zone.
func parseExported(cell, layout string, zone *time.Location, otherwise *fault) (time.Time, *fault) {
	t, err := time.ParseInLocation(layout, cell, time.UTC)
	switch {
	case err != nil || strings.Contains(layout, "MST") || strings.Contains(strings.ReplaceAll(layout, "2006", ""), "06"):
		return t, otherwise
	case strings.Contains(layout, "07") || !strings.Contains(layout, "2006"): // it has an offset, or no date
		return t, nil
	}
	return dayOrInstant(t, zone)
}

type date struct{ year, month, day int }

var monthLengths = [...]int{1: 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (d date) valid() bool {
	leap := d.year%4 == 0 && (d.year%100 != 0 || d.year%400 == 0)
	return d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= monthLengths[d.month] && (leap || d.month != 2 || d.day < 29)
}

func (d date) midnight() time.Time {
	return time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC)
}

func (d date) String() string { return fmt.Sprintf("%d %v %d", d.day, time.Month(d.month), d.year) }

// isoDate is the short way for 2024-12-31.
func isoDate(s string) (date, bool) {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' {
		return date{}, false
	}
	for _, i := range [...]int{0, 1, 2, 3, 5, 6, 8, 9} {
		if !isDigit(s[i]) {
			return date{}, false
		}
	}
	pair := func(i int) int { return int(s[i]-'0')*10 + int(s[i+1]-'0') }
	d := date{pair(0)*100 + pair(2), pair(5), pair(8)}
	return d, d.valid()
}

// isoDateWithOffset reads the dates of XML Schema: 2024-12-31-06:00 and 2024-12-31Z.
func isoDateWithOffset(s string) (date, *time.Location, bool) {
	d, ok := isoDate(s[:min(len(s), len(time.DateOnly))])
	if !ok {
		return d, nil, false
	}
	offset := Trim(s[len(time.DateOnly):])
	if offset != "Z" && len(offset) != len("+09:00") {
		return d, nil, false
	}
	zone, ok := parseOffset(offset)
	return d, zone, ok
}
