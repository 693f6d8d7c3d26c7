package iteration

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/csvread"
	"github.com/baton/baton/internal/input"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// ErrBadFile matches the error for a file that no retry can read, such as one that lacks a column. A
// handler can tell its customer so and complete, where it would otherwise be dead.
var ErrBadFile = input.ErrRefused

// A FileOption says something about a file that Baton cannot tell from it, or sets a limit.
// [Encoding] and [MaxRecordSize] apply to every file, and the others to [CSV] alone.
type FileOption func(*fileSettings)

type fileSettings = csvread.Options

// Encoding names the file's encoding as a web page would: "windows-1252", "shift_jis", "euc-kr".
// The default is UTF-8. A byte order mark overrides either.
func Encoding(name string) FileOption { return func(o *fileSettings) { o.Encoding = name } }

// MaxRecordSize sets how many bytes a row or line may have. A longer one fails the job. The default is 1 MiB.
func MaxRecordSize(bytes int) FileOption { return func(o *fileSettings) { o.MaxRecordSize = bytes } }

// MaxColumns sets how many cells a row may have. One with more fails the job. The default is 16,384.
func MaxColumns(n int) FileOption { return func(o *fileSettings) { o.MaxColumns = n } }

// Separator sets the ASCII character between cells. By default it is the comma, semicolon, tab or bar
// that makes a table of the first rows.
func Separator(separator rune) FileOption {
	return func(o *fileSettings) { o.Separator = separator }
}

// HeaderRow says which row is the header, counted from 1. By default it is found below any titles.
func HeaderRow(row int) FileOption { return func(o *fileSettings) { o.HeaderRow = row } }

// NoHeader says that the first row is data. A struct's fields then take the columns in order.
func NoHeader() FileOption { return func(o *fileSettings) { o.NoHeader = true } }

// An Order is the order of day, month and year in a date.
type Order uint8

// The orders, shown for the last day of 2024.
const (
	DayFirst   = Order(csvread.DayFirst)   // 31/12/2024
	MonthFirst = Order(csvread.MonthFirst) // 12/31/2024
	YearFirst  = Order(csvread.YearFirst)  // 24/12/31; a year of four digits in front needs no option
)

// DateOrder says how to read dates such as 03/04/2024. By default each column's first rows must show it.
func DateOrder(order Order) FileOption {
	return func(o *fileSettings) { o.DateOrder = csvread.Order(order) }
}

// DecimalMark, '.' or ',', says how to read numbers such as 1,234. By default each column's first rows
// must show it.
func DecimalMark(mark rune) FileOption { return func(o *fileSettings) { o.DecimalMark = mark } }

// EarliestYear places years of two digits in the hundred years that begin with it. Without it they are errors.
func EarliestYear(year int) FileOption { return func(o *fileSettings) { o.EarliestYear = year } }

// TimeZone sets the zone of dates and times that have no offset. The default is UTC.
func TimeZone(zone *time.Location) FileOption { return func(o *fileSettings) { o.Location = zone } }

// A file is what the sources that read one have in common.
type file struct {
	bucket  checkpoint.Bucket
	name    string
	options csvread.Options
}

func newFile(bucket checkpoint.Bucket, name string, options []FileOption) file {
	f := file{bucket: bucket, name: name}
	for _, option := range options {
		option(&f.options)
	}
	return f
}

// ended takes only io.EOF itself for the end. One wrapped in a store's error is a broken connection.
func (f file) ended(err error) error {
	if err == io.EOF { //nolint:errorlint // see above
		return nil
	}
	return f.failed(err)
}

// failed names the file, and leaves only trouble with the store to be retried.
func (f file) failed(err error) error {
	err = fmt.Errorf("%s: %w", f.name, err)
	if input.Refused(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		return worker.Permanent(err)
	}
	return err
}

func rowErrors(problems ...input.Problem) (errs []progress.RowError) {
	for _, p := range problems {
		errs = append(errs, progress.RowError{Code: p.Code, Column: p.Column, Value: p.Value, Message: p.Message})
	}
	return errs
}
