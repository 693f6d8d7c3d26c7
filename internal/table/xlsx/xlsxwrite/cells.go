package xlsxwrite

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// maxDigits is how many significant digits a spreadsheet keeps.
const maxDigits = 15

// Cells appends rows and cells as the XML of a sheet. What no typed cell can
// hold exactly becomes text.
//
// Rows and cells carry no references, so they can be encoded before their place
// is known. A row is one line, so they can be counted afterwards.
type Cells struct{}

// BeginRow begins a row.
func (Cells) BeginRow(dst []byte) []byte { return append(dst, "<row>"...) }

// Separator returns 0, since nothing stands between two cells.
func (Cells) Separator() byte { return 0 }

// EndRow ends a row.
func (Cells) EndRow(dst []byte, _ int) []byte { return append(dst, "</row>\n"...) }

// AppendEmpty appends a cell with no value.
func (Cells) AppendEmpty(dst []byte) []byte { return append(dst, "<c/>"...) }

// AppendTexts appends a whole row of text.
func (c Cells) AppendTexts(dst []byte, texts []string) ([]byte, error) {
	return c.appendTexts(dst, texts, textStyle)
}

func (c Cells) appendTexts(dst []byte, texts []string, s style) (_ []byte, err error) {
	if err := checkWidth(len(texts)); err != nil {
		return nil, err
	}
	dst = c.BeginRow(dst)
	for i, text := range texts {
		dst, err = c.appendText(dst, text, s)
		if err != nil {
			return nil, fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	return c.EndRow(dst, 0), nil
}

func checkWidth(columns int) error {
	if columns > xlsxread.MaxColumns {
		return fmt.Errorf("there are %d columns, and a sheet holds %d: export as CSV", columns, xlsxread.MaxColumns)
	}
	return nil
}

// AppendBool appends TRUE or FALSE.
func (Cells) AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, `<c t="b"><v>1</v></c>`...)
	}
	return append(dst, `<c t="b"><v>0</v></c>`...)
}

// AppendInt appends a number, or text if it has more than 15 digits.
func (Cells) AppendInt(dst []byte, n int64) []byte {
	s := generalStyle
	switch {
	case n <= -1e15 || n >= 1e15:
		return appendPlainText(dst, strconv.FormatInt(n, 10))
	case n <= -1e11 || n >= 1e11: // the general style would show 1.23457E+11
		s = fixedStyle
	}
	return endValue(strconv.AppendInt(beginValue(dst, s), n, 10))
}

// AppendUint is AppendInt for an unsigned number.
func (c Cells) AppendUint(dst []byte, n uint64) []byte {
	if n > math.MaxInt64 {
		return appendPlainText(dst, strconv.FormatUint(n, 10))
	}
	return c.AppendInt(dst, int64(n))
}

// AppendFloat appends a number, or text if a spreadsheet would change it.
func (Cells) AppendFloat(dst []byte, n float64, bits int) []byte {
	const smallest, largest = 2.2251e-308, 9.99999999999999e307
	var buffer [32]byte
	digits := strconv.AppendFloat(buffer[:0], n, 'G', -1, bits)
	inRange := n == 0 || smallest <= math.Abs(n) && math.Abs(n) <= largest
	if !inRange || len(digits) > maxDigits && significant(digits) > maxDigits {
		return appendPlainText(dst, string(digits))
	}
	return endValue(append(beginValue(dst, generalStyle), digits...))
}

// AppendDecimal appends plain digits such as -1234.50 as a number that shows as
// many decimals, or as text if there are more than 15 digits.
func (Cells) AppendDecimal(dst []byte, plain string) []byte {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	padded := len(whole) > 1 && whole[0] == '0'
	if padded || len(strings.TrimPrefix(whole, "0"))+len(fraction) > maxDigits {
		return appendPlainText(dst, plain)
	}
	return endValue(append(beginValue(dst, fixedStyle+style(len(fraction))), plain...))
}

// significant counts the digits of a number from its first that is not 0 to its last.
func significant(number []byte) int {
	mantissa, _, _ := bytes.Cut(number, []byte("E"))
	mantissa = bytes.Trim(mantissa, "-0.")
	return len(mantissa) - bytes.Count(mantissa, []byte("."))
}

func beginValue(dst []byte, s style) []byte {
	if s == generalStyle {
		return append(dst, "<c><v>"...)
	}
	return append(s.appendTag(dst), "><v>"...)
}

func endValue(dst []byte) []byte { return append(dst, "</v></c>"...) }
