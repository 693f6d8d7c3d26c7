package table

import (
	"io"
	"strings"

	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/locale"
)

// A Spelling is how a column writes its dates or numbers. The sets hold the
// readings that its first rows leave possible. A cell is accepted only if all
// those that make sense of it give the same value.
type Spelling struct {
	Orders   locale.Order `json:"orders,omitempty"`
	Marks    marks        `json:"marks,omitempty"`
	Currency string       `json:"currency,omitempty"` // the one sign that amounts may carry
}

var unsettled = Spelling{Orders: anyOrder, Marks: point | comma}

// with applies the options. Where neither they nor the sample decide, every reading stays possible.
func (s Spelling) with(o *Options) Spelling {
	switch {
	case o.order() != 0:
		s.Orders = o.order()
	case s.Orders == 0:
		s.Orders = unsettled.Orders
	}
	switch {
	case o.DecimalMark == '.':
		s.Marks = point
	case o.DecimalMark == ',':
		s.Marks = comma
	case s.Marks == 0:
		s.Marks = unsettled.Marks
	}
	return s
}

// ErrSampleEnd ends the sample of a file that goes on.
var ErrSampleEnd = input.Refuse("no header row ends within the first %d bytes: check the file's line ends and quotes", SampleSize)

// SettleSpellings reads a sample of the rows, until next returns io.EOF for the
// end of the file, or ErrSampleEnd. A fault in the file ends it too: the import
// meets that in its turn.
func SettleSpellings(next func() (*Row, error), m Match, o Options) (map[int]Spelling, error) {
	var seen []*columnEvidence
	for _, f := range m.fields {
		if f.number || f.kind == kindTime {
			seen = append(seen, &columnEvidence{boundField: f})
		}
	}
	row, err := next()
	for ; err == nil; row, err = next() {
		if row.Problems != nil {
			continue
		}
		for _, e := range seen {
			e.see(row, o.words)
		}
	}
	wholeFile := err == io.EOF //nolint:errorlint // a wrapped EOF is a failure
	if !wholeFile && !input.Refused(err) {
		return nil, err // a retry must settle them from the same rows
	}
	settled := map[int]Spelling{}
	for _, e := range seen {
		if s := e.spelling(wholeFile); s != unsettled {
			settled[e.column] = s
		}
	}
	return settled, nil
}

type columnEvidence struct {
	boundField
	filled     int // cells that are not empty
	orders     evidence[locale.Order]
	marks      evidence[marks]
	currencies map[string]int
	currency   string // the most common
}

func (e *columnEvidence) see(row *Row, known words) {
	switch cell := Trim(row.Cells[e.column]); {
	case cell == "" && (row.Typed == nil || row.Typed[e.column] == nil):
		return
	case allDigits(cell):
	case e.number:
		e.seeNumber(cell)
	default:
		e.seeDate(cell, known)
	}
	e.filled++
}

func (e *columnEvidence) seeNumber(cell string) {
	// Most amounts are as plain as 1234.50, where the point cannot stand between thousands.
	if whole, fraction, _ := strings.Cut(cell, "."); whole != "" && len(fraction) != 3 && allDigits(whole) && allDigits(fraction) {
		e.marks.add(point, cell)
		return
	}
	n := splitNumber(cell)
	withPoint, pointOK := n.read(point)
	withComma, commaOK := n.read(comma)
	switch {
	case !pointOK && !commaOK:
		return
	case !commaOK:
		e.marks.add(point, cell)
	case !pointOK:
		e.marks.add(comma, cell)
	case withPoint != withComma:
		e.marks.add(point|comma, cell)
	}
	if n.currency == "" {
		return
	}
	if e.currencies == nil {
		e.currencies = map[string]int{}
	}
	e.currencies[n.currency]++
	if e.currencies[n.currency] > e.currencies[e.currency] {
		e.currency = strings.Clone(n.currency)
	}
}

func (e *columnEvidence) seeDate(cell string, known words) {
	if _, ok := isoDate(cell); ok {
		return
	}
	text, _ := cutClock(narrow(cell))
	d, ok := splitDate(text, known)
	if !ok || d.fixed != 0 {
		return
	}
	var possible locale.Order
	for _, order := range orders {
		if _, ok := d.read(order, 2000); ok {
			possible |= order
		}
	}
	e.orders.add(possible, cell)
}

func (e *columnEvidence) spelling(wholeFile bool) Spelling {
	s := Spelling{
		Orders:   e.orders.remaining(unsettled.Orders, e.filled, wholeFile),
		Marks:    e.marks.remaining(unsettled.Marks, e.filled, wholeFile),
		Currency: e.currency,
	}
	if s.Orders == locale.YearFirst { // only an option says that two digits in front are a year
		s.Orders = anyOrder
	}
	return s
}
