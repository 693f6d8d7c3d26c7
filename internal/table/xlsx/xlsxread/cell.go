package xlsxread

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// A Kind is the sort of value that a cell holds.
type Kind uint8

// The kinds of cells.
const (
	Empty Kind = iota
	Text
	Number
	Bool
	Date         // a day, perhaps with a time
	Clock        // a time of day with no date
	Duration     // elapsed time, as in [h]:mm
	Error        // such as #N/A, or a stored value that is not of its cell's type
	Uncalculated // a formula with no stored value
)

// A Cell is one value of a row.
type Cell struct {
	Column int // from 0
	Kind   Kind

	Digits  uint8 // a whole Number is shown with at least this many, as a postal code is under the format 00000
	Rounded bool  // the stored number had more than 15 digits, so Number differs from it
	Zoned   bool  // the Date was stored with an offset, so Time is an instant

	Text     string        // as stored; a Bool is TRUE or FALSE
	Number   float64       // of a Number, to 15 significant digits; of a Bool, 0 or 1
	Time     time.Time     // of a Date: the wall clock, held in UTC, unless Zoned
	Duration time.Duration // of a Duration, or of a Clock since midnight
}

// Cut reports a number with more whole digits than the 15 that Excel keeps.
// What was typed is lost, so it cannot be trusted as an integer or as text.
func (c Cell) Cut() bool { return c.Kind == Number && math.Abs(c.Number) >= 1e15 }

// Plain returns a Number in plain digits.
func (c Cell) Plain() string { return strconv.FormatFloat(c.Number, 'f', -1, 64) }

// String returns the value as plain text. Of its format in the sheet, it keeps
// only the zeros in front of a whole number.
func (c Cell) String() string {
	const clock = "15:04:05.999999999"
	switch {
	case c.Kind == Number && c.Digits > 1 && c.Number >= 0 && c.Number == math.Trunc(c.Number):
		return fmt.Sprintf("%0*s", c.Digits, c.Plain())
	case c.Kind == Number:
		return c.Plain()
	case c.Kind == Clock:
		return time.Time{}.Add(c.Duration).Format(clock)
	case c.Kind == Duration:
		return c.Duration.String()
	case c.Kind != Date:
		return c.Text
	case c.Zoned:
		return c.Time.Format(time.RFC3339Nano)
	case c.Time.Equal(c.Time.Truncate(day)):
		return c.Time.Format(time.DateOnly)
	}
	return c.Time.Format(time.DateOnly + " " + clock)
}
