package iteration

import (
	"context"
	"reflect"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/csvread"
)

// A CSVFile is a [Source] of the rows of a CSV file. It is safe for concurrent use.
type CSVFile[T any] struct{ file }

// A CSVCursor is a position in one version of a CSV file.
type CSVCursor csvread.Cursor

// CSV gives the rows below a file's header. T is []string for the cells as they are written, or a struct
// whose fields are matched to columns by name, whatever their case, spacing and order.
//
// A field holds text, a number, a boolean, a [time.Time], a [time.Duration] or an
// [encoding.TextUnmarshaler]. Only text may be empty, unless the field is a pointer or a [database/sql.Null].
// A tag such as `csv:"hired_on,optional"` names the column, or with "-" leaves the field out. Its options are:
//
//   - optional: the cell may be empty, and the column missing
//   - verbatim: text keeps its spaces, line ends and accents as written
//   - number: text or a TextUnmarshaler gets the cell as a plain number, such as -1234.50
//
// The separator, the header row and each column's way of writing dates and numbers are settled from the
// first rows. A row that cannot be read, or could be read in two ways, goes in the job's report and the
// loop carries on. A file that is missing, lacks a column or has been replaced since the loop began fails
// the job without a retry. Gzip and zstd files are unpacked as they are read.
func CSV[T any](bucket checkpoint.Bucket, name string, options ...FileOption) *CSVFile[T] {
	return &CSVFile[T]{newFile(bucket, name, options)}
}

// Scan implements [Source].
func (f *CSVFile[T]) Scan(ctx context.Context, after *CSVCursor, yield func(Item[T, CSVCursor]) bool) error {
	rows, decoder, err := f.open(ctx, after)
	if err != nil {
		return err
	}
	defer rows.Close()
	recordVersion(ctx, rows.Layout.File.Version)
	var item Item[T, CSVCursor]
	asCells, _ := any(&item.Value).(*[]string)
	for {
		cells, problems, err := rows.Next()
		if err != nil {
			return f.ended(err)
		}
		if asCells != nil {
			*asCells = cells
		} else if problems == nil {
			var value *T
			value, problems = decoder.Decode(cells)
			item.Value = *value
		}
		cursor := rows.Cursor()
		item.Cursor, item.Row, item.Problems = CSVCursor(cursor), cursor.Row, rowErrors(problems...)
		item.Position, item.Size = rows.Progress()
		if !yield(item) {
			return nil
		}
	}
}

// Header reads the names of the file's columns, which are nil under [NoHeader]. It fails as a loop would
// before its first row, so it also serves to check an upload before a job is enqueued.
func (f *CSVFile[T]) Header(ctx context.Context) ([]string, error) {
	rows, _, err := f.open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Layout.Header, nil
}

// open returns no decoder if T is []string.
func (f *CSVFile[T]) open(ctx context.Context, after *CSVCursor) (rows *csvread.Reader, decoder *csvread.Decoder[T], err error) {
	var schema *csvread.Schema
	if t := reflect.TypeFor[T](); t != reflect.TypeFor[[]string]() {
		if schema, err = csvread.NewSchema(t); err != nil {
			return nil, nil, f.failed(err)
		}
	}
	if rows, err = csvread.Open(ctx, f.bucket, f.name, f.options, schema, (*csvread.Cursor)(after)); err != nil {
		return nil, nil, f.failed(err)
	}
	if schema != nil {
		if decoder, err = csvread.NewDecoder[T](rows, schema); err != nil {
			rows.Close()
			return nil, nil, f.failed(err)
		}
	}
	return rows, decoder, nil
}
