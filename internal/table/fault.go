package table

import (
	"fmt"

	"github.com/baton/baton/internal/table/input"
)

// A fault is what is wrong with a cell. Its message follows the cell's value.
//
// Applications translate by code, so each cause has its own, which never
// changes. The part of a code before its dot names the general kind of fault.
type fault struct{ code, message string }

var (
	errRequired     = &fault{input.Required, "the cell is empty, but a value is required"}
	errNotBoolean   = &fault{input.InvalidBoolean, "is not true or false, yes or no, 1 or 0"}
	errDuration     = &fault{input.Invalid + ".duration", "is not a duration such as 1h30m"}
	errErrorCell    = &fault{input.Formula + ".error", "is a spreadsheet's error, not a value: correct the formula"}
	errUncalculated = &fault{input.Formula + ".no_value", "the cell's formula has no stored value: open the workbook in a spreadsheet, and save it again"}

	errNotNumber  = &fault{input.InvalidNumber, "is not a number"}
	errNotWhole   = &fault{input.InvalidNumber + ".fraction", "is not a whole number"}
	errOutOfRange = &fault{input.InvalidNumber + ".range", "is out of range"}
	errRounded    = &fault{input.InvalidNumber + ".lost_digits", "may have lost digits in a spreadsheet: format the column as text, and enter the number in full"}
	errCurrency   = &fault{input.InvalidNumber + ".currency", "has a currency sign that the first rows of its column do not use"}
	errNoPoint    = &fault{input.InvalidNumber + ".needs_point", "is not a number with a decimal point, as its column has them"}
	errNoComma    = &fault{input.InvalidNumber + ".needs_comma", "is not a number with a decimal comma, as its column has them"}

	errNotDate      = &fault{input.InvalidDate, "is not a date: write it as 2024-12-31"}
	errDateOrder    = &fault{input.InvalidDate + ".order", "does not have day and month in the order of its column"}
	errDayNumber    = &fault{input.InvalidDate + ".day_number", "looks like a spreadsheet's day number: format the column as dates, and save it again"}
	errClock        = &fault{input.InvalidDate + ".time", "has a time that cannot be read: write it as 15:04, 15:04:05 or 15:04:05+09:00"}
	errHasClock     = &fault{input.InvalidDate + ".has_time", "has a time of day, but its column holds only dates"}
	errSkippedTime  = &fault{input.InvalidDate + ".skipped_time", "never happened, as the clocks went forward then: correct it, or add its offset"}
	errRepeatedTime = &fault{input.AmbiguousDate + ".repeated_time", "happened twice, as the clocks went back then: add its offset, as in 01:30-05:00"}
	errCentury      = &fault{input.AmbiguousDate + ".century", "does not say its century: write the year in full, or set EarliestYear"}
	errYearFirst    = &fault{input.AmbiguousDate + ".year_first", "may begin with its year: write the year in full, or set DateOrder"}
)

func (f *fault) problem(layout *Layout, column int, cell string) input.Problem {
	p := input.Problem{Code: f.code, Column: layout.Name(column), Cell: column + 1, Value: input.Excerpt(Trim(cell)), Message: f.message}
	if p.Value != "" {
		p.Message = fmt.Sprintf("%q %s", p.Value, f.message)
	}
	return p
}
