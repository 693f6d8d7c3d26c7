// Package codec turns users' values into JSON and back.
package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"

	gojson "github.com/goccy/go-json"
)

// Marshal encodes a job's arguments or result.
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value) }

// Unmarshal decodes a job's arguments or result. It ignores unknown fields, which a newer program may add.
// go-json gives the results of encoding/json, as FuzzUnmarshal checks, several times as fast.
func Unmarshal[T any](text string, into *T) error { return gojson.Unmarshal([]byte(text), into) }

// Save encodes a value that a resume depends on, and refuses one that would not come back the same.
func Save[T any](value T) ([]byte, error) {
	if err := CheckType[T](); err != nil {
		return nil, err
	}
	text, err := json.Marshal(&value)
	if err != nil {
		return nil, err
	}
	back, err := Restore[T](text)
	if err != nil {
		return nil, err
	}
	if again, err := json.Marshal(&back); err != nil || !bytes.Equal(text, again) {
		return nil, fmt.Errorf("%.200s would come back as %.200s: text must be valid UTF-8", text, again)
	}
	return text, nil
}

// Restore decodes what Save wrote. Unknown fields mean that the type has changed, and are an error.
func Restore[T any](text []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

// CheckType refuses a type of which JSON would drop or change a part.
func CheckType[T any]() error { return checkType(reflect.TypeFor[T](), map[reflect.Type]bool{}) }

func checkType(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || DecodesItself(t) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return fmt.Errorf("JSON does not keep the type of a value in %v: use a concrete type", t)
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkType(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("json") == "-" {
				continue
			}
			if !field.IsExported() && !field.Anonymous {
				return fmt.Errorf("JSON would drop the field %s of %v: export it", field.Name, t)
			}
			if err := checkType(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// DecodesItself reports whether a type chooses its own JSON.
func DecodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
