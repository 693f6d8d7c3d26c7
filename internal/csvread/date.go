package csvread

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/baton/baton/internal/input"
)

// An Order is the order of day, month and year in a date, or a set of such.
type Order uint8

// The orders that dates are written in.
const (
	DayFirst Order = 1 << iota
	MonthFirst
	YearFirst

	anyOrder = DayFirst | MonthFirst | YearFirst
)

var orders = [...]Order{DayFirst, MonthFirst, YearFirst}

var (
	errNotDate   = &fault{input.InvalidDate, "is not a date: write it as 2024-12-31"}
	errDateOrder = &fault{input.InvalidDate, "does not have day and month in the order of its column"}
	errDayNumber = &fault{input.InvalidDate, "looks like a spreadsheet's day number: format the column as dates, and save it again"}
	errClock     = &fault{input.InvalidDate, "has a time that cannot be read: write it as 15:04, 15:04:05 or 15:04:05+09:00"}
	errCentury   = &fault{input.AmbiguousDate, "does not say its century: write the year in full, or set EarliestYear"}
)

// parseTime reads a date, perhaps followed by a time of day.
func parseTime(cell string, possible Order, o *Options) (time.Time, *fault) {
	if d, ok := isoDate(cell); ok {
		return d.midnight(o.Location), nil
	}
	if len(cell) >= len("2006-01-02T15:04:05Z") && cell[10] == 'T' {
		if t, err := time.ParseInLocation(time.RFC3339, cell, time.UTC); err == nil {
			return t, nil
		}
	}
	text, clock := cutClock(narrow(cell))
	written, ok := splitDate(text)
	if !ok {
		if whole, _, _ := strings.Cut(cell, "."); len(whole) == 5 && allDigits(whole) {
			return time.Time{}, errDayNumber
		}
		return time.Time{}, errNotDate
	}
	d, f := written.only(possible, o.EarliestYear)
	if f != nil {
		return time.Time{}, f
	}
	if clock == "" {
		return d.midnight(o.Location), nil
	}
	t, zone, ok := parseClock(clock, o.Location)
	if !ok {
		return time.Time{}, errClock
	}
	return time.Date(d.year, time.Month(d.month), d.day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone), nil
}

type date struct{ year, month, day int }

var monthLengths = [...]int{1: 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (d date) valid() bool {
	leap := d.year%4 == 0 && (d.year%100 != 0 || d.year%400 == 0)
	return d.month >= 1 && d.month <= 12 && d.day >= 1 && d.day <= monthLengths[d.month] && (leap || d.month != 2 || d.day < 29)
}

func (d date) midnight(zone *time.Location) time.Time {
	t := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, zone)
	if zone != time.UTC && t.Day() != d.day { // the clocks skipped it
		return t.Add(time.Hour)
	}
	return t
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

// A writtenDate is three numbers whose order may not be known yet.
type writtenDate struct {
	values, digits [3]int
	fixed          Order // the order, where the spelling itself shows it
}

func splitDate(s string) (w writtenDate, ok bool) {
	if len(s) == 8 && allDigits(s) {
		s = s[:4] + "-" + s[4:6] + "-" + s[6:]
	}
	n, named := 0, -1
	for {
		s = strings.TrimLeftFunc(s, isDatePunctuation)
		if s == "" {
			break
		}
		digits := isDigit(s[0])
		end := strings.IndexFunc(s, func(r rune) bool { return isDatePunctuation(r) || ('0' <= r && r <= '9') != digits })
		if end < 0 {
			end = len(s)
		}
		word := s[:end]
		s = s[end:]

		var value int
		if digits {
			value, _ = strconv.Atoi(word) // read rejects one too long
		} else if value, ok = dateWords[strings.ToLower(word)]; !ok {
			return w, false
		} else if value == 0 {
			continue
		} else if named >= 0 {
			return w, false
		} else {
			named, word = n, "MM"
		}
		if n == len(w.values) {
			return w, false
		}
		w.values[n], w.digits[n] = value, len(word)
		n++
	}
	switch {
	case named == 0:
		w.fixed = MonthFirst
	case w.digits[0] == 4:
		w.fixed = YearFirst
	case named == 1:
		w.fixed = DayFirst
	}
	return w, n == len(w.values) && named != 2
}

func isDatePunctuation(r rune) bool {
	switch r {
	case '-', '/', '.', ',', '‐', '–', '年', '月', '日', '년', '월', '일':
		return true
	}
	return unicode.IsSpace(r)
}

// dateWords maps the names of months to their numbers, and words that add
// nothing to zero.
var dateWords = func() map[string]int {
	words := map[string]int{"sept": 9, "st": 0, "nd": 0, "rd": 0, "th": 0, "of": 0}
	add := func(name string, value int) {
		words[strings.ToLower(name)], words[strings.ToLower(name[:3])] = value, value
	}
	for m := time.January; m <= time.December; m++ {
		add(m.String(), int(m))
	}
	for d := time.Sunday; d <= time.Saturday; d++ {
		add(d.String(), 0)
	}
	return words
}()

// read takes the numbers in one order. A year of two digits falls in the
// hundred years from earliest.
func (w writtenDate) read(order Order, earliest int) (date, bool) {
	year, month, day := w.positions(order)
	d := date{w.values[year], w.values[month], w.values[day]}
	if w.digits[year] == 2 {
		d.year = earliest + (d.year+100-earliest%100)%100
	}
	return d, (w.digits[year] == 2 || w.digits[year] == 4) && w.digits[month] <= 2 && w.digits[day] <= 2 && d.valid()
}

func (writtenDate) positions(order Order) (year, month, day int) {
	switch order {
	case DayFirst:
		return 2, 1, 0
	case MonthFirst:
		return 2, 0, 1
	}
	return 0, 1, 2
}

// only returns the date if the possible orders leave exactly one.
func (w writtenDate) only(possible Order, earliest int) (date, *fault) {
	if w.fixed != 0 {
		possible = w.fixed
	}
	var found date
	problem := errNotDate
	for _, order := range orders {
		d, ok := w.read(order, earliest)
		switch year, _, _ := w.positions(order); {
		case !ok:
		case possible&order == 0:
			if w.fixed == 0 {
				problem = errDateOrder
			}
		case w.digits[year] == 2 && earliest == 0:
			return d, errCentury
		case found != date{} && found != d:
			return d, &fault{input.AmbiguousDate, fmt.Sprintf("could be %v or %v: set DateOrder", found, d)}
		default:
			found = d
		}
	}
	if found == (date{}) {
		return found, problem
	}
	return found, nil
}
