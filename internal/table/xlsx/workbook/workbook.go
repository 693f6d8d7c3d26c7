// Package workbook reads a sheet of an Excel workbook as a table.
package workbook

import (
	"context"
	"io"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

// Is reports whether a file is one for this package, which reads it or says
// what it is.
func Is(ctx context.Context, bucket checkpoint.Bucket, name string) (bool, error) {
	object, err := bucket.Stat(ctx, name)
	if err != nil {
		return false, err
	}
	body, err := bucket.Read(ctx, object, 0)
	if err != nil {
		return false, err
	}
	defer body.Close()
	head, err := io.ReadAll(io.LimitReader(body, 8))
	return xlsxread.Sniff(head), err
}

// Sheets lists a workbook's sheets in the order of their tabs.
func Sheets(ctx context.Context, bucket checkpoint.Bucket, name string, o table.Options) ([]xlsxread.Sheet, error) {
	book, _, err := open(ctx, bucket, name, o, nil)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	return book.Sheets(), nil
}

// Open reads from the first row, or from after a cursor.
func Open(ctx context.Context, bucket checkpoint.Bucket, name string, o table.Options, schema *table.Schema, after *table.Cursor) (table.Reader, error) {
	book, version, err := open(ctx, bucket, name, o, after)
	if err != nil {
		return nil, err
	}
	r := &Reader{book: book, options: o, ignoreExtra: schema != nil || o.AnyWidth}
	if after == nil {
		err = r.settle(version, schema)
	} else {
		err = r.resume(*after)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	if layout := r.head.Layout; layout.Header == nil && schema.Match(layout).Absent != nil {
		r.ignoreExtra = o.AnyWidth // an extra cell may belong to a column that the first rows left empty
	}
	return r, nil
}

func open(ctx context.Context, bucket checkpoint.Bucket, name string, o table.Options, after *table.Cursor) (_ *xlsxread.Workbook, version string, err error) {
	var object checkpoint.Object
	if after == nil {
		object, err = bucket.Stat(ctx, name)
	} else {
		object, err = input.StatVersion(ctx, bucket, name, after.Layout.File.Version)
	}
	if err != nil {
		return nil, "", err
	}
	book, err := xlsxread.Open(ctx, bucket, object, xlsxread.Limits{Unpacked: o.MaxUnpackedSize, SharedStrings: o.MaxSharedStrings, Row: o.MaxRecordSize})
	return book, object.Version, err
}

func (r *Reader) resume(after table.Cursor) error {
	r.head.Layout = after.Layout
	if err := r.seek(after.Row); err != nil {
		return err
	}
	if r.rows.Sheet() != after.Layout.Sheet {
		return input.Refuse("the job began with the sheet %q, and the Sheet option now gives %q: restore the option, or restart the job", after.Layout.Sheet, r.rows.Sheet())
	}
	return nil
}
