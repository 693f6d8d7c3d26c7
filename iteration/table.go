package iteration

import (
	"context"
	"fmt"
	"reflect"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/csv/csvread"
	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/xlsx/workbook"
	"github.com/baton/baton/progress"
)

// A TableFile is a [Source] of the rows of a CSV file or a workbook. It is safe for concurrent use.
type TableFile[T any] struct {
	file
	onlyCSV bool
}

// A TableCursor is a position in one version of a file.
type TableCursor struct{ tableCursor }

type tableCursor = table.Cursor

// Table gives the rows below the header of a CSV file or an Excel workbook (.xlsx), which it tells apart by
// content. T is []string for the cells as they are written, a [Record] of the listed [Columns], or a struct
// whose fields are matched to columns by name, whatever their case, spacing and order.
//
// A field holds text, a number, a boolean, a [time.Time], a [time.Duration] or an
// [encoding.TextUnmarshaler]. Only text may be empty, unless the field is a pointer or a [database/sql.Null].
// A tag such as `csv:"hired_on,optional"` names the column, or with "-" leaves the field out. Its options are:
//
//   - maybeempty: the cell may be empty
//   - maybemissing: the file need not have the column
//   - optional: both of those
//   - nonempty: the cell may not be empty, whatever the field's type
//   - verbatim: text keeps its spaces, line ends and accents as written
//   - number: text or a TextUnmarshaler gets the cell as a plain number, such as -1234.50
//
// The separator, the header row and each column's way of writing dates and numbers are settled from the
// first rows. A row that cannot be read, or could be read in two ways, goes in the job's report and the
// loop carries on. A file that is missing, lacks a column or has been replaced since the loop began fails
// the job without a retry. CSV in gzip or zstd is unpacked as it is read.
func Table[T any](bucket checkpoint.Bucket, name string, options ...FileOption) *TableFile[T] {
	return &TableFile[T]{file: newFile(bucket, name, options)}
}

// CSV is [Table] for a job that takes no workbooks. A job that is under way can change from it to Table.
func CSV[T any](bucket checkpoint.Bucket, name string, options ...FileOption) *CSVFile[T] {
	return &CSVFile[T]{file: newFile(bucket, name, options), onlyCSV: true}
}

// A CSVFile is what [CSV] returns.
type CSVFile[T any] = TableFile[T]

// A CSVCursor is the cursor of a [CSVFile].
type CSVCursor = TableCursor

// Scan implements [Source].
func (f *TableFile[T]) Scan(ctx context.Context, after *TableCursor, yield func(Item[T, TableCursor]) bool) error {
	var item Item[T, TableCursor]
	rows, err := f.openMatched(ctx, after, &item.Value)
	if err != nil {
		return err
	}
	defer rows.Close()
	if sheet, ok := rows.Reader.(*workbook.Reader); ok && after == nil {
		if err := sheet.Verify(); err != nil {
			return f.failed(err)
		}
	}
	item.Cursor.Layout = rows.Head().Layout
	item.absent = &rows.match.Absent
	scopeIn(ctx).provenance.record(f.version(item.Cursor.Layout), item.absent, rows.omissions(f.name)...)
	for {
		row, err := rows.Next()
		if err != nil {
			return f.ended(err)
		}
		item.Problems = rowErrors(rows.decoder.Decode(row)...)
		item.Cursor.Mark, item.Row = row.Mark, row.Row
		item.Position, item.Size = row.Position, row.Size
		if !yield(item) {
			return nil
		}
	}
}

// An openTable is a file that is being read. Its owner closes it.
type openTable struct {
	table.Reader
	match   table.Match
	decoder *table.Decoder
}

// openMatched is open for a file that must have the wanted columns.
func (f *TableFile[T]) openMatched(ctx context.Context, after *TableCursor, into *T) (openTable, error) {
	rows, err := f.open(ctx, after, into)
	if err == nil && rows.match.Err != nil {
		rows.Close()
		err = f.failed(rows.match.Err)
	}
	return rows, err
}

// open returns a table whose decoder puts each row where into points.
func (f *TableFile[T]) open(ctx context.Context, after *TableCursor, into *T) (openTable, error) {
	o, err := f.prepared()
	if err != nil {
		return openTable{}, f.failed(err)
	}
	schema, err := f.schema()
	if err != nil {
		return openTable{}, f.failed(err)
	}
	isWorkbook, err := f.isWorkbook(ctx, after)
	if err != nil {
		return openTable{}, f.failed(err)
	}
	openFormat := csvread.Open
	if isWorkbook {
		openFormat = workbook.Open
	}
	var from *table.Cursor
	if after != nil {
		from = &after.tableCursor
	}
	rows, err := openFormat(ctx, f.bucket, f.name, o, schema, from)
	if err != nil {
		return openTable{}, f.failed(err)
	}
	layout := rows.Head().Layout
	match := schema.Match(layout)
	return openTable{rows, match, table.NewDecoder(into, match, layout, o)}, nil
}

func (f *TableFile[T]) prepared() (table.Options, error) {
	o := f.options
	if f.onlyCSV && (o.Sheet != "" || o.MaxUnpackedSize != 0 || o.MaxSharedStrings != 0) {
		return o, input.Refuse("Sheet, MaxUnpackedSize and MaxSharedStrings are for workbooks: use Table in place of CSV")
	}
	err := o.Prepare()
	return o, err
}

func (f *TableFile[T]) isWorkbook(ctx context.Context, after *TableCursor) (bool, error) {
	switch {
	case f.onlyCSV:
		return false, nil
	case after != nil:
		return after.Layout != nil && after.Layout.Sheet != "", nil
	}
	return workbook.Is(ctx, f.bucket, f.name)
}

// schema returns nil if T is []string.
func (f *TableFile[T]) schema() (*table.Schema, error) {
	schema, err := f.wanted()
	switch {
	case err != nil || len(f.mapping) == 0:
		return schema, err
	case schema == nil:
		return nil, input.Refuse("a Mapping is for a struct or a Record: []string has no columns to fill")
	}
	return schema, schema.Map(f.mapping, f.options)
}

func (f *TableFile[T]) wanted() (*table.Schema, error) {
	switch t := reflect.TypeFor[T](); {
	case t == reflect.TypeFor[Record]():
		columns, err := checkedColumns(f.columns)
		if err != nil {
			return nil, input.Refuse("%w", err)
		}
		return table.RecordSchema(columns, f.aliases)
	case len(f.columns) > 0:
		return nil, input.Refuse("Columns are for rows of type Record, not %v", t)
	case t != reflect.TypeFor[[]string]():
		return table.StructSchema(t, f.aliases)
	case len(f.aliases) > 0:
		return nil, input.Refuse("Aliases are for a struct or a Record: []string has no names to match")
	}
	return nil, nil
}

// version says what the rows' numbers refer to. Another sheet, or other quotes, would give other rows.
func (f *TableFile[T]) version(layout *table.Layout) string {
	switch o := f.options; {
	case layout.Sheet != "":
		return fmt.Sprintf("%s sheet %q", layout.File.Version, layout.Sheet)
	case o.Quote != 0 && o.Quote != '"' || o.NoQuotes || o.Escape != 0:
		return fmt.Sprintf("%s quote %q %t escape %q", layout.File.Version, o.Quote, o.NoQuotes, o.Escape)
	}
	return layout.File.Version
}

func (t openTable) omissions(file string) (list []progress.Omission) {
	for _, name := range t.match.Absent {
		list = append(list, progress.Omission{File: file, Reason: progress.AbsentColumn, Text: name})
	}
	for _, title := range t.Head().Titles {
		list = append(list, progress.Omission{File: file, Reason: progress.TitleRow, Row: title.Row, Text: title.Text})
	}
	for _, name := range t.match.Ignored {
		list = append(list, progress.Omission{File: file, Reason: progress.IgnoredColumn, Text: name})
	}
	return list
}
