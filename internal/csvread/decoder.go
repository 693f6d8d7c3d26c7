package csvread

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/input"
)

// A Decoder turns the rows of one file into structs.
type Decoder[T any] struct {
	value   *T // every row is decoded here
	columns []column
	layout  *Layout
	options Options
}

type column struct {
	field
	Spelling
	target reflect.Value
}

// A fault is what is wrong with a cell. Its message follows the cell's value.
type fault struct{ code, message string }

// NewDecoder matches T's schema to the reader's columns.
func NewDecoder[T any](r *Reader, schema *Schema) (*Decoder[T], error) {
	fields, err := schema.bind(r.Layout)
	if err != nil {
		return nil, err
	}
	d := &Decoder[T]{value: new(T), layout: r.Layout, options: r.options}
	for _, f := range fields {
		target := reflect.ValueOf(d.value).Elem().FieldByIndex(f.index)
		d.columns = append(d.columns, column{f, r.Layout.Spellings[f.column].with(r.options), target})
	}
	return d, nil
}

// Decode returns the struct for a row's cells, and a problem for each bad one.
// The next call overwrites the struct.
func (d *Decoder[T]) Decode(cells []string) (_ *T, problems []input.Problem) {
	var zero T
	*d.value = zero
	for i := range d.columns {
		c := &d.columns[i]
		if f := c.decode(cells[c.column], &d.options); f != nil {
			cell := input.Excerpt(trim(cells[c.column]))
			message := f.message
			if cell != "" {
				message = fmt.Sprintf("%q %s", cell, message)
			}
			problems = append(problems, input.Problem{Code: f.code, Column: d.layout.name(c.column), Value: cell, Message: message})
		}
	}
	return d.value, problems
}

var (
	errRequired   = &fault{input.Required, "the cell is empty, but a value is required"}
	errNotBoolean = &fault{input.InvalidBoolean, "is not true or false, yes or no, 1 or 0"}
	errDuration   = &fault{input.Invalid, "is not a duration such as 1h30m"}
)

func (c *column) decode(cell string, o *Options) *fault {
	if !c.verbatim {
		cell = trim(cell)
	}
	if cell == "" {
		if c.optional || c.pointer || c.null || c.kind == kindString && !c.number {
			return nil
		}
		return errRequired
	}
	target := c.target
	if c.pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	} else if c.null {
		target.Field(1).SetBool(true)
		target = target.Field(0)
	}
	if c.number {
		if setPlainNumber(target, c.kind, cell, c.Marks) {
			return nil
		}
		var f *fault
		if cell, f = respellNumber(cell, c.Spelling); f != nil {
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
		n, err := strconv.ParseFloat(cell, target.Type().Bits())
		if err != nil {
			return errOutOfRange
		}
		target.SetFloat(n)
	case kindBool:
		value, ok := parseBool(cell)
		if !ok {
			return errNotBoolean
		}
		target.SetBool(value)
	case kindTime:
		t, f := parseTime(cell, c.Orders, o)
		*target.Addr().Interface().(*time.Time) = t
		return f
	case kindDuration:
		d, err := time.ParseDuration(cell)
		if err != nil {
			return errDuration
		}
		target.SetInt(int64(d))
	case kindUnmarshaler:
		if err := target.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(cell)); err != nil {
			return &fault{input.Invalid, "is not valid: " + input.Excerpt(err.Error())}
		}
	}
	return nil
}

func parseBool(cell string) (value, ok bool) {
	switch cell {
	case "true", "TRUE", "yes", "y", "t", "on", "1":
		return true, true
	case "false", "FALSE", "no", "n", "f", "off", "0":
		return false, true
	}
	if folded := strings.ToLower(narrow(cell)); folded != cell {
		return parseBool(folded)
	}
	return false, false
}
