package xlsxread

import (
	"bytes"
	"strings"

	"github.com/baton/baton/internal/table/input"
)

// MaxColumns is how many columns a sheet has.
const MaxColumns = 16_384

// A sheetReader turns the XML of one worksheet into cells. Its errors are the
// scanner's.
type sheetReader struct {
	scanner *scanner
	book    *Workbook

	row      int64 // the number of the last row met
	numbered bool  // the file has given that number, so it was not just counted
	column   int   // of the next cell, unless that says otherwise

	// A row's own text is gathered first, so that it takes one allocation.
	cells      []Cell
	stored     []storedValue
	text       []byte
	sharedSize int
}

// A storedValue is a cell whose text is yet to be read as a value.
type storedValue struct {
	cell     int
	text     span
	cellType cellType
	shown    format
}

type cellType uint8

const (
	numberType cellType = iota
	sharedType
	inlineType
	stringType // the result of a formula
	boolType
	errorType
	isoType
)

// begin goes to the rows, and reports whether the top one is frozen.
func (r *sheetReader) begin() (frozen bool) {
	s := r.scanner
	s.root()
	for s.child() {
		if s.is("sheetData") {
			return frozen
		}
		frozen = skipFinding(s, "pane") || frozen
	}
	s.failf("it has no table of cells")
	return false
}

// skipFinding skips an element, and reports whether it is or holds one of that name.
func skipFinding(s *scanner, name string) bool {
	found := s.is(name)
	for s.child() {
		found = skipFinding(s, name) || found
	}
	return found
}

// next returns the cells of the next row that has any and lies below after.
// If there is none, it reads the rest of the sheet.
func (r *sheetReader) next(after int64) ([]Cell, bool) {
	s := r.scanner
	for s.child() {
		if !s.is("row") {
			r.skipExtension()
			continue
		}
		r.beginRow()
		if r.numbered && r.row <= after {
			s.skipUnchecked()
			continue
		}
		r.readCells()
		if s.err == nil && len(r.cells) > 0 && r.row > after {
			return r.convert(), true
		}
	}
	for s.child() {
		if s.is("sheetData") || s.is("row") {
			s.failf("there are rows after the last")
		}
		s.skip()
	}
	s.finish()
	return nil, false
}

// skipExtension refuses any other element among rows and cells, since it could hold some.
func (r *sheetReader) skipExtension() {
	if !r.scanner.is("extLst") {
		r.scanner.failf("<%s> stands among the cells", r.scanner.name())
	}
	r.scanner.skip()
}

func (r *sheetReader) beginRow() {
	r.row++
	r.numbered, r.column = false, 0
	if number := r.scanner.attr("r"); len(number) > 0 {
		r.numberRow(number)
	}
}

// numberRow takes the row's number from the row or from one of its cells.
func (r *sheetReader) numberRow(digits []byte) {
	number, ok := parseIndex(digits)
	if !ok || int64(number) < r.row || r.numbered && int64(number) != r.row {
		r.scanner.failf("row %.12q is out of order", digits)
		return
	}
	r.row, r.numbered = int64(number), true
}

func (r *sheetReader) readCells() {
	s := r.scanner
	r.cells, r.stored, r.text, r.sharedSize = r.cells[:0], r.stored[:0], r.text[:0], 0
	for s.child() {
		if !s.is("c") {
			r.skipExtension()
			continue
		}
		r.readCell()
		r.column++
		if limit := r.book.limits.Row; len(r.text)+r.sharedSize > limit {
			s.fail(input.Refuse("row %d has more than %d bytes of text: raise MaxRecordSize", r.row, limit))
		}
	}
}

// place reads a reference such as "C12".
func (r *sheetReader) place(reference []byte) {
	column, letters := 0, 0
	for ; letters < min(len(reference), 3); letters++ {
		letter := reference[letters] &^ ('a' - 'A')
		if letter < 'A' || letter > 'Z' {
			break
		}
		column = column*26 + int(letter-'A') + 1
	}
	if column <= r.column {
		r.scanner.failf("cell %.12q is out of order", reference)
	}
	r.column = column - 1
	if letters < len(reference) {
		r.numberRow(reference[letters:])
	}
}

func (r *sheetReader) readAttributes() (t cellType, style int) {
	s := r.scanner
	for i := range s.attrs {
		a := &s.attrs[i]
		if a.name.to-a.name.from != 1 || a.value.to == a.value.from {
			continue
		}
		switch value := s.value(a); s.buf[a.name.from] {
		case 'r':
			r.place(value)
		case 't':
			t = r.typeNamed(value)
		case 's':
			var ok bool
			style, ok = parseIndex(value)
			if !ok {
				s.failf("a cell has the style %.12q", value)
			}
		}
	}
	if r.column >= MaxColumns {
		s.failf("a row has more than %d cells", MaxColumns)
	}
	return t, style
}

func (r *sheetReader) typeNamed(name []byte) cellType {
	switch string(name) {
	case "n":
	case "s":
		return sharedType
	case "inlineStr":
		return inlineType
	case "str":
		return stringType
	case "b":
		return boolType
	case "e":
		return errorType
	case "d":
		return isoType
	default:
		r.scanner.failf("a cell has the type %.12q", name)
	}
	return numberType
}

func (r *sheetReader) readCell() {
	s, start := r.scanner, len(r.text)
	t, style := r.readAttributes()
	var formula, hasValue, inline bool
	for s.child() {
		switch {
		case s.is("v") && hasValue && !inline, s.is("is") && inline:
			s.failf("a cell has two values")
		case s.is("v") && !inline:
			r.text, hasValue = s.appendString(r.text), true
		case s.is("is") && (t == inlineType || len(r.text) == start):
			r.text = s.appendRichText(r.text[:start], r.book.limits.Row)
			t, hasValue, inline = inlineType, true, true
		default:
			formula = formula || s.is("f")
			s.skip()
		}
	}
	value, isText := r.text[start:], t == inlineType || t == stringType
	if !isText {
		value = bytes.TrimSpace(value)
	}
	// A program that cannot calculate formulas stores no value, or stores 0 and marks the workbook to
	// be recalculated when it is opened.
	placeholder := r.book.recalculates && (len(value) == 0 || string(value) == "0")
	switch {
	case formula && (placeholder || !hasValue || len(value) == 0 && !isText):
		r.cells = append(r.cells, Cell{Column: r.column, Kind: Uncalculated})
	case len(value) == 0:
	case t == sharedType:
		r.addShared(value)
		r.text = r.text[:start]
	default:
		r.addStored(span{start, len(r.text)}, t, style)
	}
}

func (r *sheetReader) addShared(digits []byte) {
	shared := &r.book.values.shared
	index, ok := parseIndex(digits)
	if !ok || index >= len(shared.ends) {
		r.scanner.failf("a cell refers to shared string %.12q, and there are %d", digits, len(shared.ends))
		return
	}
	if text := shared.at(index); text != "" {
		r.cells = append(r.cells, Cell{Column: r.column, Kind: Text, Text: text})
		r.sharedSize += len(text)
	}
}

func (r *sheetReader) addStored(text span, t cellType, style int) {
	value, styles := storedValue{cell: len(r.cells), text: text, cellType: t}, r.book.values.styles
	if style < len(styles) {
		value.shown = styles[style]
	} else if t == numberType { // it may or may not be a date
		r.scanner.failf("a number has style %d, and there are %d", style, len(styles))
	}
	r.cells, r.stored = append(r.cells, Cell{Column: r.column}), append(r.stored, value)
}

// convert reads the stored values of the row.
func (r *sheetReader) convert() []Cell {
	text := string(r.text)
	for _, stored := range r.stored {
		cell := &r.cells[stored.cell]
		cell.Text = text[stored.text.from:stored.text.to]
		if stored.cellType == inlineType || stored.cellType == stringType {
			cell.Kind = Text
			continue
		}
		cell.Text = strings.TrimSpace(cell.Text)
		switch stored.cellType {
		case numberType:
			r.book.values.readNumber(cell, stored.shown)
		case boolType:
			readBool(cell)
		case isoType:
			readISO(cell)
		default:
			cell.Kind = Error
		}
	}
	return r.cells
}
