// Package csvread reads CSV files as people save them.
//
// A scanner splits text into records. The first of them settle the separator
// and the rest of a [table.Layout]. A [Reader] yields the rows below the header,
// and can be opened again after any of them.
package csvread

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

// A Reader is the [table.Reader] of a CSV file.
type Reader struct {
	head       table.Head
	row        table.Row
	stream     *input.Stream
	scanner    *scanner
	anyWidth   bool
	soundUntil int64    // no text is garbled up to this offset
	spare      []string // one allocation for the cells of several rows
	used       int      // how much of spare belongs to earlier rows
	reuse      bool     // cells are decoded and dropped, so one slice serves all rows
}

// spareCells is how many cells narrow rows share an allocation for.
const spareCells = 255

// Open reads from the first row, or from after a cursor. Without a schema, each
// row's slice of cells may be kept.
func Open(ctx context.Context, bucket checkpoint.Bucket, name string, o table.Options, schema *table.Schema, after *table.Cursor) (table.Reader, error) {
	if after != nil {
		if after.Layout == nil || after.Layout.Sheet != "" {
			return nil, input.Refuse("the stored cursor is not that of a CSV file")
		}
		stream, err := input.Reopen(ctx, bucket, name, after.Layout.File, after.Offset)
		if err != nil {
			return nil, err
		}
		return newReader(stream, table.Head{Layout: after.Layout}, after.Mark, o, schema), nil
	}

	stream, err := input.Open(ctx, bucket, name, o.Encoding)
	if err != nil {
		return nil, err
	}
	text := bytes.NewBuffer(make([]byte, 0, input.BufferSize(stream.Size, table.SampleSize+bytes.MinRead)))
	if _, err := text.ReadFrom(io.LimitReader(stream, table.SampleSize)); err != nil {
		stream.Close()
		return nil, err
	}
	first := sample{text.Bytes(), string(text.Bytes()[:min(text.Len(), blockSize)]), stream, o}
	head, start, err := first.settle(schema)
	if err != nil {
		stream.Close()
		return nil, err
	}
	r := newReader(stream, head, start, o, schema)
	first.preload(r.scanner)
	return r, nil
}

func newReader(stream *input.Stream, head table.Head, at table.Mark, o table.Options, schema *table.Schema) *Reader {
	if head.Layout.Report {
		o = reportOptions(o, head.Layout.Separator)
	}
	return &Reader{head: head, stream: stream, scanner: newScanner(stream, head.Layout.Separator, at, o), anyWidth: o.AnyWidth, reuse: schema != nil}
}

// Head implements [table.Reader].
func (r *Reader) Head() table.Head { return r.head }

// Close implements [table.Reader].
func (r *Reader) Close() { r.stream.Close() }

// Next implements [table.Reader]. A row with problems has the cells that it came with.
func (r *Reader) Next() (*table.Row, error) {
	s, layout := r.scanner, r.head.Layout
	var cells []string
	for blank := true; blank; {
		if err := s.next(); err != nil {
			return nil, err
		}
		if len(r.spare)-r.used < len(s.spans) {
			r.spare, r.used = make([]string, max(len(s.spans), min(2*len(r.spare), spareCells))), 0
		}
		cells = s.cells(r.spare[r.used:])
		cells = cells[min(layout.Skipped(), len(cells)):len(cells):len(cells)]
		blank = table.AllBlank(cells) && s.badLine == 0
	}
	if !r.reuse {
		r.used += len(s.spans)
	}
	unguardReport(cells, layout)

	row := &r.row
	row.Mark, row.Cells = s.Mark, cells
	row.Position, row.Size = r.stream.Position(s.Offset), r.stream.Size
	row.Problems = r.check(row)
	return row, nil
}

// check returns what is wrong with the current row as a whole. If that is nothing,
// it gives the row a cell for each column.
func (r *Reader) check(row *table.Row) []input.Problem {
	s, layout, cells := r.scanner, r.head.Layout, row.Cells
	if s.badLine > 0 {
		return []input.Problem{r.problem(input.Malformed, s.malformed())}
	}
	if s.Offset > r.soundUntil && r.checkAhead() {
		if problems := r.garbledCells(cells); problems != nil {
			return problems
		}
	}
	switch {
	case len(cells) == layout.Columns:
	case len(cells) < layout.Columns && r.anyWidth:
		row.Cells = append(cells, make([]string, layout.Columns-len(cells))...)
	case len(cells) < layout.Columns:
		return r.ragged(len(cells), "look for a missing cell, or a line break outside quotes")
	case (r.anyWidth || slices.Contains(layout.Padded, len(cells))) && table.AllBlank(cells[layout.Columns:]):
		row.Cells = cells[:layout.Columns:layout.Columns]
	case !r.anyWidth:
		return r.ragged(len(cells), fmt.Sprintf("put quotes round a cell that holds %q", layout.Separator))
	}
	return layout.RepeatedHeader(row)
}

func (r *Reader) ragged(cells int, advice string) []input.Problem {
	return []input.Problem{r.problem(input.Ragged, fmt.Sprintf("expected %d cells, found %d: %s", r.head.Layout.Columns, cells, advice))}
}

// problem is one with the whole of the current row.
func (r *Reader) problem(code, message string) input.Problem {
	s := r.scanner
	if n := lineEnds([]byte(s.text)); n > 0 {
		message += fmt.Sprintf(" (quotes join lines %d to %d into this row)", s.Line-n, s.Line)
	}
	return input.Problem{Code: code, Value: input.Excerpt(s.text), Message: message}
}

// checkAhead reports whether the current row is garbled. It is faster to check
// many rows at once, so it goes on to the whole lines that are at hand.
func (r *Reader) checkAhead() bool {
	s := r.scanner
	if r.garbled(s.text) {
		return true
	}
	if ahead := s.block[:strings.LastIndexByte(s.block, '\n')+1]; !r.garbled(ahead) {
		r.soundUntil = s.Offset + int64(len(ahead))
	}
	return false
}

// garbled includes text that was garbled when it went into a report.
func (r *Reader) garbled(text string) bool {
	return r.stream.Garbled(text) || r.head.Layout.Report && strings.Contains(text, "\uFFFD")
}

func (r *Reader) garbledCells(cells []string) (problems []input.Problem) {
	for i, cell := range cells {
		if r.garbled(cell) {
			problems = append(problems, input.Problem{Code: input.BadEncoding, Column: r.head.Layout.Name(i), Cell: i + 1, Value: input.Excerpt(cell), Message: r.stream.GarbledMessage()})
		}
	}
	return problems
}
