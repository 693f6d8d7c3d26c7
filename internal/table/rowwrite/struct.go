package rowwrite

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/baton/baton/internal/table/column"
)

// A Struct encodes the addressable values of one struct type.
type Struct struct {
	Encoder[reflect.Value]
	Layouts []string // the layout tags, in order

	// TextNulls names the columns of type sql.Null[T] that are written as T's
	// text, where their value for a database is something else.
	TextNulls []string
}

// NewStruct makes a column of each field that [column.Fields] lists.
func NewStruct(f Format, t reflect.Type) (*Struct, error) {
	fields, err := column.Fields(t, func(t reflect.Type) bool { return appender(f, t, column.Field{}) != nil })
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%v has no exported fields to write", t)
	}
	s := &Struct{Encoder: Encoder[reflect.Value]{format: f}}
	for _, field := range fields {
		appendValue := appender(f, field.Type, field)
		if appendValue == nil {
			return nil, fmt.Errorf("%s: a cell cannot hold %v: implement encoding.TextMarshaler, or tag the field `csv:\"-\"`", field.Path, field.Type)
		}
		s.Names = append(s.Names, field.Name)
		s.cells = append(s.cells, func(dst []byte, row reflect.Value) ([]byte, error) {
			return appendValue(dst, row.FieldByIndex(field.Index))
		})
		if field.Layout != "" {
			s.Layouts = append(s.Layouts, field.Layout)
		}
		if isTextNull(field.Type) {
			s.TextNulls = append(s.TextNulls, field.Name)
		}
	}
	return s, nil
}

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// isTextNull reports an sql.Null of a duration or a TextMarshaler, or a pointer to one.
func isTextNull(t reflect.Type) bool {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.PkgPath() != "database/sql" || !strings.HasPrefix(t.Name(), "Null[") {
		return false
	}
	held := t.Field(0).Type
	return held == durationType || held != timeType && implements[encoding.TextMarshaler](held)
}

// appender returns nil for a type that no cell can hold.
func appender(f Format, t reflect.Type, field column.Field) cell[reflect.Value] {
	zero, appendText := reflect.Zero(t), textAppender(f, field)
	switch {
	case t.Kind() == reflect.Pointer:
		return optional(f, appender(f, t.Elem(), field), reflect.Value.Elem)
	case isTextNull(t):
		return optional(f, appender(f, t.Field(0).Type, field), validValue)
	case t == timeType:
		appendTime := timeAppender(f, field.Layout)
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			value, _ := reflect.TypeAssert[time.Time](v)
			return appendTime(dst, value), nil
		}
	case t == durationType:
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			return f.AppendDuration(dst, time.Duration(v.Int())), nil
		}
	case implements[encoding.TextMarshaler](t):
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
			if err != nil {
				return nil, err
			}
			return appendText(dst, string(text))
		}
	case t.Kind() == reflect.String:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return appendText(dst, v.String()) }
	case t.Kind() == reflect.Bool:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.AppendBool(dst, v.Bool()), nil }
	case zero.CanInt():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.AppendInt(dst, v.Int()), nil }
	case zero.CanUint():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.AppendUint(dst, v.Uint()), nil }
	case zero.CanFloat():
		bits := t.Bits()
		return func(dst []byte, v reflect.Value) ([]byte, error) { return f.AppendFloat(dst, v.Float(), bits), nil }
	case implements[driver.Valuer](t): // sql.NullString and its kin
		return valuerAppender(f, field)
	}
	return nil
}

// optional leaves a cell empty if inner finds no value.
func optional(f Format, appendValue cell[reflect.Value], inner func(reflect.Value) reflect.Value) cell[reflect.Value] {
	if appendValue == nil {
		return nil
	}
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		v = inner(v)
		if !v.IsValid() {
			return f.AppendEmpty(dst), nil
		}
		return appendValue(dst, v)
	}
}

// validValue returns what an sql.Null holds, if anything.
func validValue(null reflect.Value) reflect.Value {
	if null.Field(1).Bool() {
		return null.Field(0)
	}
	return reflect.Value{}
}

// textAppender writes the text of a field tagged ",number" as a number, if it is one.
func textAppender(f Format, field column.Field) cell[string] {
	if !field.Number {
		return f.AppendText
	}
	return func(dst []byte, text string) ([]byte, error) {
		if isPlain(text) {
			return f.AppendDecimal(dst, text), nil
		}
		return f.AppendText(dst, text)
	}
}

func valuerAppender(f Format, field column.Field) cell[reflect.Value] {
	appendValue := valueAppender(f, field)
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		value, err := v.Addr().Interface().(driver.Valuer).Value()
		if err != nil {
			return nil, err
		}
		return appendValue(dst, value)
	}
}

// valueAppender writes what a database or a record holds.
func valueAppender(f Format, field column.Field) cell[any] {
	appendText, appendTime := textAppender(f, field), timeAppender(f, field.Layout)
	return func(dst []byte, value any) ([]byte, error) {
		switch value := value.(type) {
		case nil:
			return f.AppendEmpty(dst), nil
		case string:
			return appendText(dst, value)
		case time.Time:
			return appendTime(dst, value), nil
		case int64:
			return f.AppendInt(dst, value), nil
		case float64:
			return f.AppendFloat(dst, value, 64), nil
		case bool:
			return f.AppendBool(dst, value), nil
		case []byte:
			return appendText(dst, string(value))
		}
		return appendText(dst, fmt.Sprint(value))
	}
}
