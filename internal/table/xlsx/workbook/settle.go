package workbook

import (
	"io"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

// settle reads the first rows for the header, then for the spellings of their
// text, and stops before the first row of data.
func (r *Reader) settle(version string, schema *table.Schema) error {
	if err := r.seek(0); err != nil {
		return err
	}
	layout := &table.Layout{File: input.File{Version: version}, Sheet: r.rows.Sheet()}
	sample, o, err := r.sample(layout)
	if err != nil {
		return err
	}
	header := 0
	if len(sample.Rows) > 0 {
		header, _ = table.FindHeader(sample.Rows, schema, o)
	}
	r.head, err = sample.Head(layout, header, o)
	if err != nil {
		return err
	}
	if schema != nil {
		if layout.Header == nil {
			layout.Columns = schema.Widen(layout.Columns)
		}
		if err := r.seek(r.head.HeaderRow); err != nil {
			return err
		}
		layout.Spellings, err = table.SettleSpellings(r.nextInSample, schema.Match(layout), o)
		if err != nil {
			return err
		}
	}
	return r.seek(r.head.HeaderRow)
}

// sample gives all its rows one width, as a spreadsheet does when it saves CSV.
// It returns the options that hold for this file.
func (r *Reader) sample(layout *table.Layout) (sample table.Sample, o table.Options, err error) {
	o = r.options
	width := 0
	for first, more := true, true; more && r.size < table.SampleSize; first = false {
		err := r.read(0, 0)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			break
		} else if err != nil {
			return sample, o, err
		}
		row := table.NewSampleRow(r.row.Mark, r.row.Texts())
		if first && table.IsReportHeader(row.Cells) {
			layout.Report, o.HeaderRow = true, 0
		}
		width = max(width, row.Extent)
		more = sample.Add(row, o)
	}
	for i := range sample.Rows {
		sample.Rows[i].Width = width
	}
	return sample, o, nil
}

func (r *Reader) nextInSample() (*table.Row, error) {
	if r.size >= table.SampleSize {
		return nil, table.ErrSampleEnd
	}
	return r.Next()
}
