// Package rowwrite takes the rows of an export apart into typed cells, once for
// every format that has cells.
package rowwrite

import (
	"fmt"
	"strings"
	"time"
)

// A Format appends rows and cells as one kind of file spells them.
type Format interface {
	BeginRow(dst []byte) []byte
	Separator() byte                     // between two cells; 0 for none
	EndRow(dst []byte, start int) []byte // of the row that began at dst[start]

	AppendTexts(dst []byte, row []string) ([]byte, error) // a whole row

	AppendEmpty(dst []byte) []byte
	AppendText(dst []byte, text string) ([]byte, error)
	AppendBool(dst []byte, b bool) []byte
	AppendInt(dst []byte, n int64) []byte
	AppendUint(dst []byte, n uint64) []byte
	AppendFloat(dst []byte, n float64, bits int) []byte
	AppendDecimal(dst []byte, plain string) []byte
	AppendDuration(dst []byte, d time.Duration) []byte
	TimeAppender(layout string) func(dst []byte, t time.Time) []byte
}

// A cell appends its column's value in a row.
type cell[R any] func(dst []byte, row R) ([]byte, error)

// An Encoder writes rows of one shape. It is safe for concurrent use.
type Encoder[R any] struct {
	Names  []string
	format Format
	cells  []cell[R]
}

// AppendRow appends one row.
func (e *Encoder[R]) AppendRow(dst []byte, row R) (_ []byte, err error) {
	start, separator := len(dst), e.format.Separator()
	dst = e.format.BeginRow(dst)
	for i, cell := range e.cells {
		if i > 0 && separator != 0 {
			dst = append(dst, separator)
		}
		dst, err = cell(dst, row)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", e.Names[i], err)
		}
	}
	return e.format.EndRow(dst, start), nil
}

// timeAppender is the Format's, but leaves the zero time empty.
func timeAppender(f Format, layout string) func([]byte, time.Time) []byte {
	appendTime := f.TimeAppender(layout)
	return func(dst []byte, t time.Time) []byte {
		switch {
		case t.IsZero():
			return f.AppendEmpty(dst)
		case layout == "":
			t = inWholeMinuteZone(t)
		}
		return appendTime(dst, t)
	}
}

// inWholeMinuteZone moves a time to UTC if RFC 3339 would drop the seconds of
// its offset, which most zones have before about 1900.
func inWholeMinuteZone(t time.Time) time.Time {
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.UTC()
	}
	return t
}

// isPlain accepts numbers such as 12 and -1234.50.
func isPlain(number string) bool {
	isDigits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	return isDigits(whole) && (!hasPoint || isDigits(fraction))
}
