package sqlload

import (
	"database/sql/driver"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	tablecolumn "github.com/baton/baton/internal/table/column"
)

type kind uint8

const (
	null kind = iota
	boolean
	integer
	float
	text
	bytes
	instant
	duration
)

// A value is one cell. It is no interface, so that a million of them cost no allocation.
type value struct {
	text   string // or bytes
	number int64  // an integer, 0 or 1, a float's bits, microseconds since 1970, or a duration
	offset int32  // of an instant's zone, in seconds
	kind   kind

	startsDay bool // the instant is not midnight, which its zone's clocks skipped
}

func textValue(s string) value   { return value{kind: text, text: s} }
func floatValue(f float64) value { return value{kind: float, number: int64(math.Float64bits(f))} }

func boolValue(b bool) value {
	if b {
		return value{kind: boolean, number: 1}
	}
	return value{kind: boolean}
}

// instantValue drops nanoseconds, which no database holds and every reading of a clock has.
func instantValue(t time.Time) value {
	_, offset := t.Zone()
	v := value{kind: instant, number: t.UnixMicro(), offset: int32(offset)}
	v.startsDay = v.wall()%microsInDay != 0 && tablecolumn.StartsDay(t)
	return v
}

func (v value) float() float64 { return math.Float64frombits(uint64(v.number)) }

// wall returns an instant as its zone's clocks show it, in microseconds since they showed 1970.
func (v value) wall() int64 { return v.number + int64(v.offset)*1e6 }

const instantLayout = "2006-01-02 15:04:05.999999-07:00"

func (v value) String() string {
	switch v.kind {
	case boolean:
		return strconv.FormatBool(v.number == 1)
	case integer:
		return strconv.FormatInt(v.number, 10)
	case float:
		return strconv.FormatFloat(v.float(), 'f', -1, 64)
	case instant:
		return time.UnixMicro(v.number).In(time.FixedZone("", int(v.offset))).Format(instantLayout)
	case duration:
		d, sign := time.Duration(v.number).Abs(), ""
		if v.number < 0 {
			sign = "-"
		}
		return fmt.Sprintf("%s%02d:%02d:%02d.%06d", sign, d/time.Hour, d/time.Minute%60, d/time.Second%60, d/time.Microsecond%1e6)
	}
	return v.text
}

// A reader gets the value of a field, which must be addressable.
type reader func(reflect.Value) (value, error)

var errNoColumnType = errors.New("is of a type that no column holds: give it a method Value, as database/sql/driver.Valuer has")

// readerFor returns nil for a type that is no value. A number that can spell itself, such as a status, does so if asText.
func readerFor(t reflect.Type, asText bool) reader {
	pointer := reflect.PointerTo(t)
	marshals := pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
	switch {
	case t.Kind() == reflect.Pointer:
		return nullable(readerFor(t.Elem(), asText), reflect.Value.IsNil, reflect.Value.Elem)
	case t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null["): // its Value would hide the type
		return nullable(readerFor(t.Field(0).Type, asText),
			func(v reflect.Value) bool { return !v.Field(1).Bool() }, func(v reflect.Value) reflect.Value { return v.Field(0) })
	case t.Kind() == reflect.Interface:
		return func(v reflect.Value) (value, error) { return valueOf(v.Interface(), asText) }
	case t == reflect.TypeFor[time.Time]():
		return func(v reflect.Value) (value, error) { return instantValue(*v.Addr().Interface().(*time.Time)), nil }
	case t == reflect.TypeFor[time.Duration]():
		return func(v reflect.Value) (value, error) { return value{kind: duration, number: v.Int()}, nil }
	case pointer.Implements(reflect.TypeFor[driver.Valuer]()):
		return readValuer
	case marshals && (asText || plainReader(t) == nil):
		return readMarshaler
	}
	return plainReader(t)
}

func plainReader(t reflect.Type) reader {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return func(v reflect.Value) (value, error) { return textValue(v.String()), nil }
	case t.Kind() == reflect.Bool:
		return func(v reflect.Value) (value, error) { return boolValue(v.Bool()), nil }
	case zero.CanInt():
		return func(v reflect.Value) (value, error) { return value{kind: integer, number: v.Int()}, nil }
	case zero.CanUint():
		return readUnsigned
	case t.Kind() == reflect.Float64:
		return func(v reflect.Value) (value, error) { return floatValue(v.Float()), nil }
	case t.Kind() == reflect.Float32:
		return readFloat32
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return readBytes
	}
	return nil
}

func nullable(read reader, isNull func(reflect.Value) bool, inner func(reflect.Value) reflect.Value) reader {
	if read == nil {
		return nil
	}
	return func(v reflect.Value) (value, error) {
		if isNull(v) {
			return value{}, nil
		}
		return read(inner(v))
	}
}

func readUnsigned(v reflect.Value) (value, error) {
	if v.Uint() > math.MaxInt64 {
		return textValue(strconv.FormatUint(v.Uint(), 10)), nil
	}
	return value{kind: integer, number: int64(v.Uint())}, nil
}

// readFloat32 goes by the digits, or 0.1 would become 0.10000000149011612.
func readFloat32(v reflect.Value) (value, error) { return floatValue(widened(v.Float())), nil }

func widened(f float64) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64) // it has just been written
	return wide
}

func readBytes(v reflect.Value) (value, error) {
	if v.IsNil() {
		return value{}, nil
	}
	return value{kind: bytes, text: string(v.Bytes())}, nil
}

func readValuer(v reflect.Value) (value, error) {
	plain, err := v.Addr().Interface().(driver.Valuer).Value()
	if err != nil {
		return value{}, err
	}
	return valueOf(plain, false)
}

func readMarshaler(v reflect.Value) (value, error) {
	spelled, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	return textValue(string(spelled)), err
}

// valueOf is for a value whose type is not known beforehand, such as a record's.
func valueOf(x any, asText bool) (value, error) {
	switch x := x.(type) {
	case nil:
		return value{}, nil
	case string:
		return textValue(x), nil
	case int64:
		return value{kind: integer, number: x}, nil
	case float64:
		return floatValue(x), nil
	case bool:
		return boolValue(x), nil
	case time.Time:
		return instantValue(x), nil
	}
	read := readerFor(reflect.TypeOf(x), asText)
	if read == nil {
		return value{}, fmt.Errorf("%T %w", x, errNoColumnType)
	}
	addressable := reflect.New(reflect.TypeOf(x)).Elem()
	addressable.Set(reflect.ValueOf(x))
	return read(addressable)
}
