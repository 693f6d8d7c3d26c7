package table

import (
	"encoding"
	"reflect"
	"time"

	"github.com/baton/baton/internal/table/column"
	"github.com/baton/baton/internal/table/input"
)

// A Decoder turns the rows of one file into structs, records or []string.
type Decoder struct {
	layout  *Layout
	options Options
	columns []columnDecoder

	into     reflect.Value
	asCells  *[]string // into, if it is that
	isRecord bool
}

type columnDecoder struct {
	boundField
	Spelling
	target reflect.Value // the struct's field, or room for the record's value

	// These point to target if it has their very type, and save going through it.
	text *string
	time *time.Time
}

// NewDecoder returns a decoder that puts each row where into points: in a
// value of the type that the matched schema was made for.
func NewDecoder(into any, m Match, layout *Layout, o Options) *Decoder {
	d := &Decoder{layout: layout, options: o, into: reflect.ValueOf(into).Elem(), columns: make([]columnDecoder, 0, len(m.fields))}
	d.asCells, _ = into.(*[]string)
	d.isRecord = d.into.Kind() == reflect.Map
	for _, f := range m.fields {
		c := columnDecoder{boundField: f, Spelling: layout.Spellings[f.column].with(&o)}
		if d.isRecord {
			c.target = reflect.New(f.holds).Elem()
		} else {
			c.target = d.into.FieldByIndex(f.index)
		}
		if !f.number && !f.verbatim {
			c.text, _ = c.target.Addr().Interface().(*string)
		}
		c.time, _ = c.target.Addr().Interface().(*time.Time)
		d.columns = append(d.columns, c)
	}
	return d
}

// Decode returns the row's own problems, or else one for each bad cell.
func (d *Decoder) Decode(row *Row) (problems []input.Problem) {
	if d.asCells != nil {
		return d.decodeCells(row)
	}
	d.into.SetZero()
	if row.Problems != nil {
		return row.Problems
	}
	var record map[string]any
	if d.isRecord {
		record = make(map[string]any, len(d.columns))
		d.into.Set(reflect.ValueOf(record))
	}
	for i := range d.columns {
		c := &d.columns[i]
		filled, f := c.decode(row, &d.options)
		switch {
		case f != nil:
			problems = append(problems, f.problem(d.layout, c.column, row.Text(c.column)))
		case record == nil:
		case filled:
			record[c.name] = c.target.Interface()
		default:
			record[c.name] = nil
		}
	}
	return problems
}

func (d *Decoder) decodeCells(row *Row) (problems []input.Problem) {
	if row.Typed == nil {
		*d.asCells = row.Cells // a reader without a schema never reuses them
		return row.Problems
	}
	*d.asCells = row.Texts()
	if row.Problems != nil {
		return row.Problems
	}
	for column, cell := range row.Typed {
		if cell == nil {
			continue
		}
		if f := checkTyped(cell, kindString); f != nil {
			problems = append(problems, f.problem(d.layout, column, cell.String()))
		}
	}
	return problems
}

func (c *columnDecoder) decode(row *Row, o *Options) (filled bool, _ *fault) {
	if row.Typed != nil && row.Typed[c.column] != nil {
		return true, c.setTyped(c.place(), row.Typed[c.column], o)
	}
	cell := row.Cells[c.column]
	if !c.verbatim {
		cell = Trim(cell)
	}
	switch {
	case cell != "" && c.text != nil && isUsual(cell):
		*c.text = cell
		return true, nil
	case row.Typed != nil && c.number && isLongNumber(cell):
		return true, c.setText(c.place(), cell, point, o)
	case cell != "":
		return true, c.setText(c.place(), cell, c.Marks, o)
	case c.mayBeEmpty:
		return false, nil
	}
	return false, errRequired
}

// place returns where the value of a cell that is not empty goes.
func (c *columnDecoder) place() reflect.Value {
	switch {
	case c.pointer:
		c.target.Set(reflect.New(c.target.Type().Elem()))
		return c.target.Elem()
	case c.null:
		c.target.Field(1).SetBool(true)
		return c.target.Field(0)
	}
	return c.target
}

func (c *columnDecoder) setText(target reflect.Value, cell string, possible marks, o *Options) (f *fault) {
	if c.number {
		if setPlainNumber(target, c.kind, cell, possible) {
			return nil
		}
		cell, f = respellNumber(cell, possible, c.Currency)
		if f == nil && !c.kind.numeric() {
			cell, f = withoutExponent(cell)
		}
		if f != nil {
			return f
		}
	}

	switch c.kind {
	case kindString:
		if !c.verbatim {
			cell = normalize(cell)
		}
		target.SetString(cell)
	case kindInt, kindUint:
		return setInteger(target, cell)
	case kindFloat:
		return setFloat(target, cell)
	case kindBool:
		value, ok := o.words.boolean(cell)
		if !ok {
			return errNotBoolean
		}
		target.SetBool(value)
	case kindTime:
		t, f := parseTime(cell, c.Orders, o)
		if c.layout != "" && (f == errNotDate || f == errClock) {
			t, f = parseExported(cell, c.layout, o.Location, f)
		}
		if f != nil {
			return f
		}
		return c.setTime(target, t)
	case kindDuration:
		d, err := time.ParseDuration(cell)
		if err != nil {
			return errDuration
		}
		target.SetInt(int64(d))
	case kindUnmarshaler:
		err := target.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(cell))
		if err != nil {
			return &fault{input.Invalid, "is not valid: " + input.Excerpt(err.Error())}
		}
	}
	return nil
}

func (c *columnDecoder) setTime(target reflect.Value, t time.Time) *fault {
	if c.dateOnly && !column.StartsDay(t) {
		return errHasClock
	}
	if c.time != nil {
		*c.time = t
	} else {
		*target.Addr().Interface().(*time.Time) = t
	}
	return nil
}
