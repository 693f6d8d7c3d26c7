package codec

import (
	"errors"
	"reflect"

	"github.com/goccy/go-json/jsontext"
)

// Canonical encodes a value of any type as [Args.Encode] would, in one spelling whatever the order of its fields
// and the space between them. A json.RawMessage stands for the value that it holds.
func Canonical(value any) ([]byte, error) {
	if value == nil {
		return []byte("null"), nil
	}
	found := examine(reflect.TypeOf(value))
	if found.err != nil {
		return nil, found.err
	}
	text, err := found.root.encode(addressable(reflect.ValueOf(value)).Addr().Interface())
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(text)
	if canonical.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false)) != nil {
		return nil, errors.New("it has one field twice, or text that is not UTF-8")
	}
	return canonical, nil
}
