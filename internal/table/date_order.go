package table

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/locale"
)

// A writtenDate is three numbers whose order may not be known yet.
type writtenDate struct {
	values, digits [3]int
	fixed          locale.Order // the order, where the spelling itself shows it
}

func splitDate(s string, known words) (w writtenDate, ok bool) {
	marksYear := strings.ContainsAny(s, "年년")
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
		if !digits {
			value, ok = known.months[fold(word)]
		}
		switch {
		case digits:
			value, _ = strconv.Atoi(word) // read rejects one too long
		case !ok || value != 0 && named >= 0:
			return w, false
		case value == 0:
			continue
		default:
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
		w.fixed = locale.MonthFirst
	case w.digits[0] == 4 || marksYear:
		w.fixed = locale.YearFirst
	case named == 1:
		w.fixed = locale.DayFirst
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

// read takes the numbers in one order. A year of two digits falls in the
// hundred years from earliest.
func (w writtenDate) read(order locale.Order, earliest int) (date, bool) {
	year, month, day := w.positions(order)
	d := date{w.values[year], w.values[month], w.values[day]}
	if w.digits[year] == 2 {
		d.year = earliest + (d.year+100-earliest%100)%100
	}
	return d, (w.digits[year] == 2 || w.digits[year] == 4) && w.digits[month] <= 2 && w.digits[day] <= 2 && d.valid()
}

func (writtenDate) positions(order locale.Order) (year, month, day int) {
	switch order {
	case locale.DayFirst:
		return 2, 1, 0
	case locale.MonthFirst:
		return 2, 0, 1
	}
	return 0, 1, 2
}

// only returns the date if the possible orders leave exactly one.
func (w writtenDate) only(possible locale.Order, o *Options) (date, *fault) {
	switch {
	case w.fixed == 0:
	case w.fixed != locale.DayFirst || w.digits[2] != 2 || o.order() != locale.YearFirst:
		possible = w.fixed
	case o.DateOrder == 0: // Excel writes 24-Jan-05 day first even where the locale's year comes first
		possible = locale.DayFirst | locale.YearFirst
	}
	var found date
	problem := errNotDate
	for _, order := range orders {
		d, ok := w.read(order, o.EarliestYear)
		year, _, _ := w.positions(order)
		switch shortYear := w.digits[year] == 2; {
		case !ok:
		case possible&order == 0:
			if w.fixed == 0 || w.fixed == order {
				problem = errDateOrder
			}
		case shortYear && o.EarliestYear == 0:
			return d, errCentury
		case found != date{} && found != d:
			return d, &fault{input.AmbiguousDate, fmt.Sprintf("could be %v or %v: set DateOrder", found, d)}
		case found == date{} && shortYear && order == locale.YearFirst && o.order() != locale.YearFirst:
			return d, errYearFirst
		default:
			found = d
		}
	}
	if found == (date{}) {
		return found, problem
	}
	return found, nil
}
