package csvwrite

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/table/locale"
)

// A Spelling is how a locale writes values.
type Spelling struct {
	decimalComma bool
	date         string // a layout
	yes, no      string
}

// SpellingOf returns the Spelling of a locale.
func SpellingOf(l locale.Locale) *Spelling {
	s := &Spelling{decimalComma: l.DecimalMark == ',', date: time.DateOnly, yes: l.Language.True, no: l.Language.False}
	switch {
	case l.Order == locale.MonthFirst:
		s.date = "01/02/2006"
	case l.Order == locale.DayFirst && l.Language.DottedDates:
		s.date = "02.01.2006"
	case l.Order == locale.DayFirst:
		s.date = "02/01/2006"
	}
	return s
}

// BeginRow appends nothing, since nothing begins a record.
func (Format) BeginRow(dst []byte) []byte { return dst }

// AppendTexts is AppendRow. It never fails.
func (f Format) AppendTexts(dst []byte, texts []string) ([]byte, error) {
	return f.AppendRow(dst, texts...), nil
}

// AppendText appends one cell. It never fails.
func (f Format) AppendText(dst []byte, text string) ([]byte, error) {
	return f.appendCell(dst, text), nil
}

// AppendEmpty appends nothing, which is an empty cell.
func (Format) AppendEmpty(dst []byte) []byte { return dst }

// AppendBool appends the word for true or false.
func (f Format) AppendBool(dst []byte, b bool) []byte {
	switch {
	case f.Spelling == nil:
		return strconv.AppendBool(dst, b)
	case b:
		return append(dst, f.Spelling.yes...)
	}
	return append(dst, f.Spelling.no...)
}

// AppendInt appends a number.
func (Format) AppendInt(dst []byte, n int64) []byte { return strconv.AppendInt(dst, n, 10) }

// AppendUint appends a number.
func (Format) AppendUint(dst []byte, n uint64) []byte { return strconv.AppendUint(dst, n, 10) }

// AppendFloat appends a number with no exponent, in as few digits as read back the same.
func (f Format) AppendFloat(dst []byte, n float64, bits int) []byte {
	if math.IsInf(n, 0) { // begins with a sign, and is no number to a spreadsheet
		return f.appendCell(dst, strconv.FormatFloat(n, 'f', -1, bits))
	}
	return f.respell(strconv.AppendFloat(dst, n, 'f', -1, bits), len(dst))
}

// AppendDecimal appends plain digits such as -1234.50.
func (f Format) AppendDecimal(dst []byte, plain string) []byte {
	return f.respell(append(dst, plain...), len(dst))
}

// respell gives the number at dst[start:] the locale's decimal mark.
func (f Format) respell(dst []byte, start int) []byte {
	if f.Spelling == nil || !f.Spelling.decimalComma {
		return dst
	}
	point := bytes.IndexByte(dst[start:], '.')
	if point < 0 {
		return dst
	}
	dst[start+point] = ','
	if f.Separator() == ',' {
		return appendQuoted(dst[:start], "", string(dst[start:]))
	}
	return dst
}

// AppendDuration appends text such as 1h30m0s.
func (f Format) AppendDuration(dst []byte, d time.Duration) []byte {
	return f.appendCell(dst, d.String())
}

// numericDate matches the date in layouts such as 2006-01-02, 2/1/06 and "2. 1. 2006".
var numericDate = regexp.MustCompile(`(20)?06([-./ ]+(0?[12]|_2)){2}|((0?[12]|_2)[-./ ]+){2}(20)?06`)

// TimeAppender returns a function that appends a time in a layout. No layout
// means all of the time. A locale replaces a layout's date if that is in numbers,
// since Excel and imports read those in the locale's order.
func (f Format) TimeAppender(layout string) func([]byte, time.Time) []byte {
	date := time.DateOnly
	if f.Spelling != nil {
		date = f.Spelling.date
	}
	dateAndTime := date + " " + time.TimeOnly
	if f.Spelling != nil && !strings.Contains(layout, "T15") { // ISO 8601 means the same everywhere
		layout = numericDate.ReplaceAllLiteralString(layout, date)
	}
	unquoted := func(layout string) func([]byte, time.Time) []byte {
		return func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, layout) }
	}
	switch {
	case layout == time.DateOnly:
		return appendISODate
	case layout == date, layout == dateAndTime, layout == time.RFC3339Nano:
		return unquoted(layout)
	case layout == "" && f.Spelling == nil:
		return unquoted(time.RFC3339Nano)
	case layout != "":
		return func(dst []byte, t time.Time) []byte { return f.appendCell(dst, t.Format(layout)) }
	}
	return func(dst []byte, t time.Time) []byte {
		_, offset := t.Zone()
		switch {
		case offset != 0 || t.Nanosecond() != 0: // no locale has a way to say these
			return t.AppendFormat(dst, time.RFC3339Nano)
		case t.Equal(t.Truncate(24 * time.Hour)):
			return t.AppendFormat(dst, date)
		}
		return t.AppendFormat(dst, dateAndTime)
	}
}

// appendISODate is several times faster than AppendFormat.
func appendISODate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 1000 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	digit := func(n int) byte { return '0' + byte(n) }
	dst = strconv.AppendInt(dst, int64(year), 10)
	return append(dst, '-', digit(int(month)/10), digit(int(month)%10), '-', digit(day/10), digit(day%10))
}
