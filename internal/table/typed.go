package table

import (
	"math"
	"reflect"
	"strings"

	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// isLongNumber recognises a number with more digits than a workbook keeps.
// Exports write it as text, with a point that no locale could take for grouping.
func isLongNumber(cell string) bool {
	const kept = 15
	if len(cell) <= kept {
		return false
	}
	digits := strings.Replace(splitNumber(cell).body, ".", "", 1)
	return len(digits) > kept && allDigits(digits)
}

// checkTyped refuses a workbook's cell that is an error, was never calculated, or has lost digits.
func checkTyped(cell *xlsxread.Cell, into kind) *fault {
	switch {
	case cell.Kind == xlsxread.Error:
		return errErrorCell
	case cell.Kind == xlsxread.Uncalculated:
		return errUncalculated
	case cell.Kind == xlsxread.Number && into != kindFloat && cell.Cut():
		return errRounded
	}
	return nil
}

// setTyped gives a field the value of a workbook's cell. Where their types
// differ it goes by the cell's plain text, which has only one reading.
func (c *columnDecoder) setTyped(target reflect.Value, cell *xlsxread.Cell, o *Options) *fault {
	if f := checkTyped(cell, c.kind); f != nil {
		return f
	}
	n := cell.Number
	switch is := cell.Kind; {
	case is == xlsxread.Number && target.Kind() == reflect.Float64 && c.kind == kindFloat:
		target.SetFloat(n)
	case is == xlsxread.Number && c.kind == kindInt && n == math.Trunc(n) && !target.OverflowInt(int64(n)):
		target.SetInt(int64(n))
	case is == xlsxread.Number && c.number:
		return c.setText(target, cell.Plain(), point, o)
	case is == xlsxread.Bool && c.kind == kindBool:
		target.SetBool(n != 0)
	case (is == xlsxread.Duration || is == xlsxread.Clock) && c.kind == kindDuration:
		target.SetInt(int64(cell.Duration))
	case is == xlsxread.Date && c.kind == kindTime:
		return c.setTypedTime(target, cell, o)
	default:
		return c.setText(target, cell.String(), point, o)
	}
	return nil
}

func (c *columnDecoder) setTypedTime(target reflect.Value, cell *xlsxread.Cell, o *Options) *fault {
	if cell.Zoned {
		return c.setTime(target, cell.Time)
	}
	t, f := dayOrInstant(cell.Time, o.Location)
	if f != nil {
		return f
	}
	return c.setTime(target, t)
}
