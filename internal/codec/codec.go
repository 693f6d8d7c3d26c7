// Package codec turns users' values into JSON and back, and refuses what would not come back the same.
//
// The JSON is that of encoding/json. A type is examined once, into a [shape], which says what must be
// checked in each of its values. No error quotes a value, since it may be secret.
package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"reflect"

	gojson "github.com/goccy/go-json"
)

// Marshal encodes a value without checking it.
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value) }

// Unmarshal decodes a result or a record. It ignores unknown fields, which a newer program may add.
func Unmarshal[T any](text string, into *T) error {
	if examine(reflect.TypeFor[T]()).fast {
		return gojson.Unmarshal([]byte(text), into)
	}
	return json.Unmarshal([]byte(text), into)
}

// Save encodes a value that a resume depends on, and refuses one that would not come back the same.
func Save[T any](value T) ([]byte, error) {
	if err := CheckType[T](); err != nil {
		return nil, err
	}
	return examine(reflect.TypeFor[T]()).root.encode(&value)
}

// Restore decodes what Save wrote. Unknown fields mean that the type has changed, and are an error.
func Restore[T any](text []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

// CheckType refuses a type of which JSON would drop or change a part. Unlike [NewArgs] it refuses any
// interface, because a loop would meet the value that does not fit only after it had done work.
func CheckType[T any]() error {
	found := examine(reflect.TypeFor[T]())
	if found.err == nil && found.untyped {
		return errors.New("JSON does not keep the type of a value in an interface: use a concrete type")
	}
	return found.err
}

// decodesItself reports whether a type chooses how it is read from JSON.
func decodesItself(t reflect.Type) bool {
	return has[json.Unmarshaler](t) || has[encoding.TextUnmarshaler](t)
}

func encodesItself(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t)
}

// has reports whether a variable of type t has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }
