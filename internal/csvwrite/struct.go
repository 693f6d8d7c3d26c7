package csvwrite

import (
	"cmp"
	"database/sql/driver"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Columns writes the values of one struct type as rows. It is safe for
// concurrent use.
type Columns struct {
	Names   []string
	columns []column
	comma   byte
}

type column struct {
	index  []int
	append appender
}

// An appender writes an addressable value as one cell.
type appender func(dst []byte, v reflect.Value) ([]byte, error)

// Columns makes a column of each exported field of t, and of the structs that
// it embeds. A csv tag names the column, or with "-" leaves the field out. A
// layout tag formats a time.
func (f Format) Columns(t reflect.Type) (*Columns, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("CSV rows are a struct or []string, not %v", t)
	}
	c := &Columns{comma: f.Separator()}
	if err := c.add(f, t, nil); err != nil {
		return nil, err
	}
	if len(c.columns) == 0 {
		return nil, fmt.Errorf("%v has no exported fields to write", t)
	}
	return c, nil
}

func (c *Columns) add(f Format, t reflect.Type, parent []int) error {
	for field := range t.Fields() {
		tag, index := field.Tag.Get("csv"), slices.Concat(parent, field.Index)
		appender := f.appender(field.Type, cmp.Or(field.Tag.Get("layout"), time.RFC3339Nano))
		switch {
		case tag == "-":
		case field.Anonymous && appender == nil && field.Type.Kind() == reflect.Struct:
			if err := c.add(f, field.Type, index); err != nil {
				return err
			}
		case !field.IsExported():
		case appender == nil:
			return fmt.Errorf("%v.%s: a cell cannot hold %v: implement encoding.TextMarshaler, or tag the field `csv:\"-\"`", t, field.Name, field.Type)
		default:
			name, _, _ := strings.Cut(tag, ",")
			c.Names = append(c.Names, cmp.Or(name, field.Name))
			c.columns = append(c.columns, column{index, appender})
		}
	}
	return nil
}

// AppendRow appends the addressable struct row as one record.
func (c *Columns) AppendRow(dst []byte, row reflect.Value) (_ []byte, err error) {
	start := len(dst)
	for i, column := range c.columns {
		if i > 0 {
			dst = append(dst, c.comma)
		}
		if dst, err = column.append(dst, row.FieldByIndex(column.index)); err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Names[i], err)
		}
	}
	return endRow(dst, start), nil
}

// appender returns nil for a type that no cell can hold.
func (f Format) appender(t reflect.Type, layout string) appender {
	zero, methods := reflect.Zero(t), reflect.PointerTo(t)
	switch {
	case t.Kind() == reflect.Pointer:
		elem := f.appender(t.Elem(), layout)
		if elem == nil {
			return nil
		}
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			if v.IsNil() {
				return dst, nil
			}
			return elem(dst, v.Elem())
		}
	case t == reflect.TypeFor[time.Time]():
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			return f.appendTime(dst, *v.Addr().Interface().(*time.Time), layout), nil
		}
	case t == reflect.TypeFor[time.Duration]():
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			return f.appendCell(dst, time.Duration(v.Int()).String()), nil
		}
	case methods.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
			return f.appendCell(dst, string(text)), err
		}
	case t.Kind() == reflect.String:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.appendCell(dst, v.String()), nil }
	case t.Kind() == reflect.Bool:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Bool()), nil }
	case zero.CanInt():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendInt(dst, v.Int(), 10), nil }
	case zero.CanUint():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendUint(dst, v.Uint(), 10), nil }
	case zero.CanFloat():
		bits := t.Bits()
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.appendFloat(dst, v.Float(), bits), nil }
	case methods.Implements(reflect.TypeFor[driver.Valuer]()): // sql.NullString and its kin
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			value, err := v.Addr().Interface().(driver.Valuer).Value()
			return f.appendSQL(dst, value, layout), err
		}
	}
	return nil
}

func (f Format) appendTime(dst []byte, t time.Time, layout string) []byte {
	if t.IsZero() {
		return dst
	}
	start := len(dst)
	dst = t.AppendFormat(dst, layout)
	if layout == time.RFC3339Nano || layout == time.DateOnly || layout == time.DateTime {
		return dst // nothing in these needs quotes
	}
	return f.appendCell(dst[:start], string(dst[start:]))
}

func (f Format) appendFloat(dst []byte, n float64, bits int) []byte {
	if math.IsInf(n, 0) { // begins with a sign, and is no number to a spreadsheet
		return f.appendCell(dst, fmt.Sprint(n))
	}
	return strconv.AppendFloat(dst, n, 'f', -1, bits)
}

func (f Format) appendSQL(dst []byte, value driver.Value, layout string) []byte {
	switch value := value.(type) {
	case nil:
		return dst
	case time.Time:
		return f.appendTime(dst, value, layout)
	case float64:
		return f.appendFloat(dst, value, 64)
	case []byte:
		return f.appendCell(dst, string(value))
	default:
		return f.appendCell(dst, fmt.Sprint(value))
	}
}
