package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
)

// maxDepth is how deep encoding/json reads.
const maxDepth = 10_000

var errNotUTF8 = errors.New("text must be valid UTF-8: use []byte for other data")

// encode writes the value that a pointer points to.
func (s *shape) encode(pointer any) ([]byte, error) {
	text, err := json.Marshal(pointer)
	// JSON puts U+FFFD for what is not UTF-8, so without one no string needs a look.
	suspect := err != nil || bytes.Contains(text, []byte(`\ufffd`)) || bytes.Contains(text, []byte("\ufffd"))
	if !suspect && !s.risky {
		return text, nil
	}
	if fault := (inspection{everything: suspect}).value(s, reflect.ValueOf(pointer).Elem()); fault != nil {
		return nil, fault
	}
	if err != nil {
		return nil, fmt.Errorf("a %v cannot be written as JSON", s.typ)
	}
	return text, nil
}

// An inspection looks for the part of a value that JSON would refuse or change.
type inspection struct {
	everything bool // and not only the risky parts
	depth      int
}

func (in inspection) value(s *shape, v reflect.Value) error {
	if !s.risky && !in.everything {
		return nil
	}
	in.depth++
	switch {
	case in.depth > maxDepth:
		return errors.New("the value holds itself, or nests too deeply for JSON")
	case s.typ == timeType && !in.everything:
		return checkTime(v)
	case s.custom, s.typ == numberType:
		return roundTrip(v)
	}
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return errNotUTF8
		}
	case reflect.Float32, reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return errors.New("JSON holds only finite numbers")
		}
	case reflect.Interface:
		return in.untyped(v.Elem())
	case reflect.Pointer:
		return in.pointer(s, v)
	case reflect.Struct:
		return in.fields(s, v)
	case reflect.Map:
		return in.entries(s, v)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if err := in.value(s.elem, v.Index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// untyped checks what an interface holds: JSON gives back only its own few types.
func (in inspection) untyped(v reflect.Value) error {
	if !v.IsValid() {
		return nil
	}
	switch v.Interface().(type) {
	case bool, float64, string:
		if !in.everything {
			return nil
		}
	case []any, map[string]any:
		if v.IsNil() {
			return fmt.Errorf("a nil %v in an interface would arrive as a nil interface: make it, or leave it out", v.Type())
		}
	default:
		return fmt.Errorf("a value of type %v in an interface would arrive as another type: "+
			"declare its type, or use only bool, float64, string, []any and map[string]any", v.Type())
	}
	return in.value(examine(v.Type()).root, v)
}

func (in inspection) pointer(s *shape, v reflect.Value) error {
	if v.IsNil() {
		return nil
	}
	if err := in.value(s.elem, v.Elem()); err != nil {
		return err
	}
	null := !s.elem.custom && s.elem.canBeNull() && v.Elem().IsNil()
	if s.elem.custom && s.elem.typ != timeType {
		null = writtenAs(v, "null")
	}
	if null {
		return errors.New("a pointer to a nil or null value would arrive as a nil pointer")
	}
	return nil
}

func (in inspection) fields(s *shape, v reflect.Value) error {
	for i := range s.fields {
		f := &s.fields[i]
		if !f.risky && !in.everything {
			continue
		}
		value, absent := v.FieldByIndexErr(f.index)
		if absent != nil {
			continue
		}
		if err := in.field(f, value); err != nil {
			return within(f.name, err)
		}
	}
	for _, index := range s.optional {
		pointer, absent := v.FieldByIndexErr(index)
		if absent == nil && !pointer.IsNil() && pointer.Elem().IsZero() && writtenAs(pointer, "{}") {
			return fmt.Errorf("the embedded %v would arrive as nil, since all of its fields are omitted", pointer.Type())
		}
	}
	return nil
}

func (in inspection) field(f *field, v reflect.Value) error {
	switch {
	case f.omitEmpty && isEmpty(v), f.omitZero && v.IsZero() && !has[zeroer](v.Type()):
		return nil
	case !f.omitZero || !claimsZero(v):
		return in.value(f.shape, v)
	case !same(v, reflect.Zero(v.Type())):
		return errors.New("omitzero would drop a value that is not the zero one, since its IsZero method says that it is")
	}
	return nil
}

func (in inspection) entries(s *shape, v reflect.Value) error {
	if s.customKey {
		if err := roundTripKeys(v); err != nil {
			return err
		}
	}
	for entry := v.MapRange(); entry.Next(); {
		if in.everything && !s.customKey && s.typ.Key().Kind() == reflect.String && !utf8.ValidString(entry.Key().String()) {
			return errNotUTF8
		}
		if err := in.value(s.elem, entry.Value()); err != nil {
			return err
		}
	}
	return nil
}

// isEmpty reports whether omitempty leaves a value out.
func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		return false
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	}
	return v.IsZero()
}

// claimsZero reports whether a value has an IsZero method, and that is true.
func claimsZero(v reflect.Value) bool {
	if v.Kind() != reflect.Pointer {
		v = addressable(v).Addr()
	}
	z, ok := reflect.TypeAssert[zeroer](v)
	return ok && !v.IsNil() && z.IsZero()
}

func writtenAs(v reflect.Value, want string) bool {
	text, _ := json.Marshal(v.Interface())
	return string(text) == want
}

// checkTime spares the commonest custom type a round trip.
func checkTime(v reflect.Value) error {
	t, _ := reflect.TypeAssert[time.Time](v)
	if _, offset := t.Zone(); offset%60 != 0 {
		return errors.New("the time would arrive as another instant, since JSON drops the seconds of its zone's offset: use its UTC method")
	}
	return nil
}

// roundTrip encodes and decodes a value that has its own JSON methods, and compares the result. The
// errors of those methods are not passed on, because they often quote the value.
func roundTrip(v reflect.Value) error {
	t := v.Type()
	given := v
	if v.CanAddr() { // like encoding/json, use pointer methods only where the value has an address
		given = v.Addr()
	}
	text, err := json.Marshal(given.Interface())
	if err != nil {
		return fmt.Errorf("this %v cannot be written as JSON", t)
	}
	if t == rawType || t == numberType {
		return nil
	}
	back := reflect.New(t)
	if err := json.Unmarshal(text, back.Interface()); err != nil {
		return fmt.Errorf("this %v cannot be read back from its own JSON", t)
	}
	if !same(v, back.Elem()) {
		return fmt.Errorf("this %v would come back from its own JSON as another value: "+
			"mend its methods or, if the two mean the same, give it an Equal method", t)
	}
	return nil
}

// roundTripKeys tries the keys of a map that have methods of their own.
func roundTripKeys(m reflect.Value) error {
	t := reflect.MapOf(m.Type().Key(), reflect.TypeFor[bool]())
	seen := make(map[string]bool, m.Len())
	for _, key := range m.MapKeys() {
		alone, back := reflect.MakeMap(t), reflect.New(t)
		alone.SetMapIndex(key, reflect.ValueOf(true))
		text, err := json.Marshal(alone.Interface())
		if err == nil {
			err = json.Unmarshal(text, back.Interface())
		}
		if err != nil || seen[string(text)] || !same(key, back.Elem().MapKeys()[0]) {
			return fmt.Errorf("a key of type %v would not come back from its own text the same, and apart from the others", key.Type())
		}
		seen[string(text)] = true
	}
	return nil
}
