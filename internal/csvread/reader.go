// Package csvread reads CSV files as people save them.
//
// A scanner splits text into records. The first of them settle a [Layout]:
// the separator, the header and how each column spells dates and numbers. A
// [Reader] yields the rows below the header, and can be opened again after any
// of them from its [Cursor]. A [Decoder] turns rows into structs.
package csvread

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/csvwrite"
	"github.com/baton/baton/internal/input"
)

// Options override what would be settled from the file. The zero value suits
// most files.
type Options struct {
	Encoding      string
	Separator     rune
	HeaderRow     int
	NoHeader      bool
	DateOrder     Order
	DecimalMark   rune
	EarliestYear  int
	Location      *time.Location
	MaxRecordSize int
	MaxColumns    int
}

const defaultMaxColumns = 16384 // as many as an Excel sheet has

func (o *Options) check() (err error) {
	if o.MaxRecordSize, err = input.RecordLimit(o.MaxRecordSize); err != nil {
		return err
	}
	o.MaxColumns = cmp.Or(o.MaxColumns, defaultMaxColumns)
	o.Location = cmp.Or(o.Location, time.UTC)
	switch {
	case o.Separator < 0 || o.Separator > '~' || strings.ContainsRune("\" \r\n", o.Separator):
		return input.Refuse("Separator is %q: it must be an ASCII character other than a quote, space or line end", o.Separator)
	case o.DecimalMark != 0 && o.DecimalMark != '.' && o.DecimalMark != ',':
		return input.Refuse("DecimalMark is %q: it must be '.' or ','", o.DecimalMark)
	case o.DateOrder != 0 && !slices.Contains(orders[:], o.DateOrder):
		return input.Refuse("DateOrder must be DayFirst, MonthFirst or YearFirst")
	case o.MaxColumns < 0 || o.HeaderRow < 0 || o.EarliestYear < 0:
		return input.Refuse("MaxColumns, HeaderRow and EarliestYear cannot be negative")
	case o.NoHeader && o.HeaderRow > 0:
		return input.Refuse("NoHeader and HeaderRow contradict each other")
	}
	return nil
}

// A Cursor is the place after a row, with all that is needed to go on there.
type Cursor struct {
	Mark
	Layout *Layout `json:"layout"`
}

// A Reader yields the rows of one file. Blank rows are counted and left out.
type Reader struct {
	Layout *Layout

	options    Options
	stream     *input.Stream
	scanner    *scanner
	soundUntil int64    // no text is garbled up to this offset
	spare      []string // room for the next cells
	reuse      bool     // cells are decoded and dropped, so one slice serves all rows
}

// spareCells is how many cells narrow rows share an allocation for.
const spareCells = 255

// Open reads from the first row, or from after a cursor. If the rows will be
// decoded into a struct, its schema helps to find the header; otherwise the
// schema is nil.
func Open(ctx context.Context, bucket checkpoint.Bucket, name string, o Options, schema *Schema, after *Cursor) (*Reader, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if after != nil {
		if after.Layout == nil {
			return nil, input.Refuse("the stored cursor is not that of a CSV file")
		}
		stream, err := input.Reopen(ctx, bucket, name, after.Layout.File, after.Offset)
		if err != nil {
			return nil, err
		}
		return newReader(stream, stream, *after, o, schema), nil
	}

	stream, err := input.Open(ctx, bucket, name, o.Encoding)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(stream, sampleSize))
	var start Cursor
	if err == nil {
		start, err = settle(sample{text, stream, o}, schema)
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return newReader(stream, io.MultiReader(bytes.NewReader(text[start.Offset:]), stream), start, o, schema), nil
}

func newReader(stream *input.Stream, text io.Reader, at Cursor, o Options, schema *Schema) *Reader {
	return &Reader{Layout: at.Layout, options: o, stream: stream, scanner: newScanner(text, at.Layout.Separator, at.Mark, o), reuse: schema != nil}
}

// Close releases the file.
func (r *Reader) Close() { r.stream.Close() }

// Cursor returns the place after the current row.
func (r *Reader) Cursor() Cursor { return Cursor{r.scanner.Mark, r.Layout} }

// Progress returns the stored bytes up to the cursor, and in all.
func (r *Reader) Progress() (position, size int64) {
	return r.stream.Position(r.scanner.Offset), r.stream.Size
}

// Next moves to the following row, or returns io.EOF. A row without problems
// has a cell for each column; one with problems has the cells that it came with.
// If the reader has a schema, the slice is valid only until the next call.
func (r *Reader) Next() (cells []string, problems []input.Problem, err error) {
	s, layout := r.scanner, r.Layout
	for blank := true; blank; {
		if err := s.next(); err != nil {
			return nil, nil, err
		}
		if len(r.spare) < len(s.spans) {
			r.spare = make([]string, max(len(s.spans), spareCells))
		}
		cells = s.cells(r.spare)
		cells = cells[min(layout.skipped(), len(cells)):len(cells):len(cells)]
		blank = allBlank(cells)
	}
	if !r.reuse {
		r.spare = r.spare[len(s.spans):]
	}
	if layout.Report {
		for i, cell := range cells {
			cells[i] = csvwrite.Unguard(cell)
		}
	}

	switch {
	case s.malformed != "":
		return cells, []input.Problem{{Code: input.Malformed, Value: input.Excerpt(s.text), Message: s.malformed}}, nil
	case s.Offset > r.soundUntil && r.checkAhead():
		if problems := r.garbledCells(cells); problems != nil {
			return cells, problems, nil
		}
	}
	if len(cells) != layout.Columns && (!slices.Contains(layout.Padded, len(cells)) || !allBlank(cells[layout.Columns:])) {
		return cells, []input.Problem{r.ragged(len(cells))}, nil
	}
	return cells[:layout.Columns:layout.Columns], nil, nil
}

// SkipTo moves on to a row and returns its cells, and whether there is one for
// each column. It returns io.EOF if the file has no such row.
func (r *Reader) SkipTo(row int64) (cells []string, whole bool, err error) {
	for r.scanner.Row < row-1 {
		if err := r.scanner.next(); err != nil {
			return nil, false, err
		}
	}
	cells, problems, err := r.Next()
	if err == nil && r.scanner.Row != row {
		err = io.EOF
	}
	return cells, problems == nil, err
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

func allBlank(cells []string) bool {
	for _, cell := range cells {
		if trim(cell) != "" {
			return false
		}
	}
	return true
}

// garbled includes text that was garbled when it went into a report.
func (r *Reader) garbled(text string) bool {
	return r.stream.Garbled(text) || r.Layout.Report && strings.Contains(text, "\uFFFD")
}

func (r *Reader) garbledCells(cells []string) (problems []input.Problem) {
	for i, cell := range cells {
		if r.garbled(cell) {
			problems = append(problems, input.Problem{Code: input.BadEncoding, Column: r.Layout.name(i), Value: input.Excerpt(cell), Message: r.stream.GarbledMessage()})
		}
	}
	return problems
}

func (r *Reader) ragged(cells int) input.Problem {
	advice := "look for a missing cell, or a line break outside quotes"
	if cells >= r.Layout.Columns {
		advice = fmt.Sprintf("put quotes round a cell that holds %q", r.Layout.Separator)
	}
	message := fmt.Sprintf("expected %d cells, found %d: %s", r.Layout.Columns, cells, advice)
	if n := lineEnds([]byte(r.scanner.text)); n > 0 {
		message += fmt.Sprintf(" (quotes join lines %d to %d into this row)", r.scanner.Line-n, r.scanner.Line)
	}
	return input.Problem{Code: input.Ragged, Value: input.Excerpt(r.scanner.text), Message: message}
}

// name returns how reports call a column: by its header, else by its number.
func (l *Layout) name(column int) string {
	if column < len(l.Header) && l.Header[column] != "" {
		return input.Excerpt(l.Header[column])
	}
	return strconv.Itoa(column + 1)
}
