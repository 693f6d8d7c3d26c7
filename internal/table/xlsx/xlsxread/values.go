package xlsxread

import (
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	day        = 24 * time.Hour
	dayInMilli = int64(day / time.Millisecond)
)

// values holds what it takes to turn a cell's stored text into its value.
type values struct {
	shared sharedStrings
	styles []format

	epoch int64 // day 0, in Unix milliseconds
	// Excel counts a 29 February 1900, which never was. LibreOffice does not.
	falseLeapDay bool
	// LibreOffice counts back to days before the epoch. Excel has none.
	countsBack bool
}

func (w *Workbook) readValues() (v *values, err error) {
	v = &values{
		epoch:        time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).UnixMilli(),
		falseLeapDay: !w.date1904 && w.application != "Calc",
		countsBack:   w.application == "Calc",
	}
	if w.date1904 {
		v.epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	}
	// Some programs list these parts without writing them. That is an error only for a cell that needs
	// one.
	if part := partOfKind(w.related, "styles"); w.archive.has(part) {
		v.styles, err = readStyles(w.archive, part)
	}
	if part := partOfKind(w.related, "sharedStrings"); err == nil && w.archive.has(part) {
		err = v.shared.read(w.archive, part, w.limits)
	}
	if len(v.styles) == 0 {
		v.styles = []format{{kind: Number}}
	}
	return v, err
}

// readNumber gives a cell the value of its Text, as the kind that its style shows.
func (v *values) readNumber(c *Cell, shown format) {
	stored, short := parseShort(c.Text)
	if !short {
		var err error
		stored, err = strconv.ParseFloat(c.Text, 64)
		if err != nil || math.IsNaN(stored) || math.IsInf(stored, 0) || strings.ContainsAny(c.Text, "xX") {
			c.Kind = Error
			return
		}
	}
	if shown.kind != Number && v.readSerial(c, shown.kind, stored) {
		return
	}
	c.Kind, c.Number, c.Digits = Number, stored, shown.digits
	if !short {
		c.Number = round(stored)
		c.Rounded = c.Number != stored
	}
}

// parseShort reads a plain decimal of at most 15 digits. Both sides of its one
// division are exact, so the result is correctly rounded.
func parseShort(text string) (float64, bool) {
	unsigned, negative := strings.CutPrefix(text, "-")
	var whole int64
	digits, point := 0, -1
	for i := range len(unsigned) {
		switch c := unsigned[i]; {
		case '0' <= c && c <= '9':
			whole = whole*10 + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return 0, false
		}
	}
	if negative {
		whole = -whole
	}
	n := float64(whole)
	if point >= 0 {
		n /= math.Pow10(digits - point)
	}
	return n, 0 < digits && digits <= 15
}

// round returns n to the 15 significant digits that a spreadsheet keeps.
func round(n float64) float64 {
	// Excel stores 1.1 as 1.1000000000000001, so most long numbers need no rounding.
	if scaled := math.Round(n * 1e4); math.Abs(scaled) < 1e15 && scaled/1e4 == n {
		return n
	}
	var buffer [32]byte
	rounded, err := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], n, 'e', 14, 64)), 64)
	if err != nil { // the very largest round up to infinity
		return n
	}
	return rounded
}

// readSerial reads a count of days, to the millisecond. It reports false for
// one that is no date, or too long for a Duration.
func (v *values) readSerial(c *Cell, shown Kind, days float64) bool {
	const maxDurationDays, maxDateDays = 100_000, 3_000_000
	const minYear, maxYear = 1583, 9999 // earlier days are shown in the Julian calendar
	if math.Abs(days) > maxDateDays || shown == Duration && math.Abs(days) > maxDurationDays {
		return false
	}
	milli := int64(math.Round(days * float64(dayInMilli)))
	switch {
	case shown == Duration:
		c.Kind, c.Duration = Duration, time.Duration(milli)*time.Millisecond
		return true
	case milli <= -dayInMilli && v.countsBack:
	case milli < 0:
		return false
	case milli < dayInMilli:
		c.Kind, c.Duration = Clock, time.Duration(milli)*time.Millisecond
		return true
	case v.falseLeapDay && milli < 60*dayInMilli:
		milli += dayInMilli
	case v.falseLeapDay && milli < 61*dayInMilli:
		return false
	}
	date := time.UnixMilli(v.epoch + milli).UTC()
	if year := date.Year(); year < minYear || year > maxYear {
		return false
	}
	c.Kind, c.Time = Date, date
	return true
}

var isoLayouts = []struct {
	layout string
	kind   Kind
	zoned  bool
}{
	{time.DateOnly, Date, false},
	{"2006-01-02T15:04:05", Date, false},
	{time.RFC3339, Date, true},
	{"2006-01-02T15:04", Date, false},
	{time.TimeOnly, Clock, false},
	{"T15:04:05", Clock, false},
}

// readISO gives a cell the value of its Text, which is in ISO 8601.
func readISO(c *Cell) {
	for _, iso := range isoLayouts {
		t, err := time.Parse(iso.layout, c.Text)
		if err != nil {
			continue
		}
		c.Kind, c.Zoned = iso.kind, iso.zoned
		if iso.kind == Clock {
			c.Duration = t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
		} else {
			c.Time = t
		}
		return
	}
	elapsed, isDuration := strings.CutPrefix(c.Text, "PT")
	duration, err := time.ParseDuration(strings.ToLower(elapsed))
	if isDuration && err == nil {
		c.Kind, c.Duration = Duration, duration
	} else {
		c.Kind = Error
	}
}

func readBool(c *Cell) {
	switch c.Text {
	case "1", "true", "TRUE":
		c.Kind, c.Text, c.Number = Bool, "TRUE", 1
	case "0", "false", "FALSE":
		c.Kind, c.Text = Bool, "FALSE"
	default:
		c.Kind = Error
	}
}
