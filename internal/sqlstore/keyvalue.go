package sqlstore

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"
)

// A KeyValue is a value from a driver. Its JSON keeps its type, so that it compares the same after a resume.
type KeyValue struct{ value any }

// String spells the value for people.
func (v KeyValue) String() string { return fmt.Sprint(v.value) }

// keyValue wraps a value. MySQL's driver gives all text as bytes, and bytes that were sent back
// could be compared without the column's collation.
func (d Dialect) keyValue(value any) KeyValue {
	if bytes, ok := value.([]byte); ok && d == MySQL && utf8.Valid(bytes) {
		return KeyValue{string(bytes)}
	}
	return KeyValue{value}
}

// length is that of a text or of bytes, and otherwise 0.
func (v KeyValue) length() int {
	switch value := v.value.(type) {
	case string:
		return len(value)
	case []byte:
		return len(value)
	}
	return 0
}

// differAs reports whether two values are both of type T, and not the same.
func differAs[T comparable](a, b KeyValue) bool {
	x, aFits := a.value.(T)
	y, bFits := b.value.(T)
	return aFits && bFits && x != y
}

// storedKeyValue has one field set.
type storedKeyValue struct {
	Int     *int64     `json:"int,omitzero"`
	Uint    *uint64    `json:"uint,omitzero"`
	Float   *float64   `json:"float,omitzero"`
	Bool    *bool      `json:"bool,omitzero"`
	Time    *time.Time `json:"time,omitzero"`
	Text    *string    `json:"text,omitzero"`
	NotUTF8 []byte     `json:"notUTF8,omitzero"`
	Bytes   []byte     `json:"bytes,omitzero"`
	Instant instant    `json:"instant,omitzero"` // a new field, so the last release refuses the cursor rather than misread a repeated hour
}

// MarshalJSON implements json.Marshaler.
func (v KeyValue) MarshalJSON() ([]byte, error) {
	var s storedKeyValue
	switch value := v.value.(type) {
	case int64:
		s.Int = &value
	case uint64:
		s.Uint = &value
	case float64:
		s.Float = &value
	case bool:
		s.Bool = &value
	case time.Time:
		s.Time = &value
	case instant:
		s.Instant = value
	case []byte:
		s.Bytes = append([]byte{}, value...)
	case string:
		if utf8.ValidString(value) {
			s.Text = &value
		} else {
			s.NotUTF8 = []byte(value)
		}
	default:
		return nil, fmt.Errorf("a keyset cannot keep a key of type %T", value)
	}
	return json.Marshal(s)
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *KeyValue) UnmarshalJSON(text []byte) error {
	var s storedKeyValue
	switch err := json.Unmarshal(text, &s); {
	case err != nil:
		return err
	case s.Int != nil:
		v.value = *s.Int
	case s.Uint != nil:
		v.value = *s.Uint
	case s.Float != nil:
		v.value = *s.Float
	case s.Bool != nil:
		v.value = *s.Bool
	case s.Time != nil:
		v.value = *s.Time
	case s.Instant != "":
		v.value = s.Instant
	case s.Text != nil:
		v.value = *s.Text
	case s.NotUTF8 != nil:
		v.value = string(s.NotUTF8)
	case s.Bytes != nil:
		v.value = s.Bytes
	default:
		return fmt.Errorf("%.100s is not a value of a keyset's key", text)
	}
	return nil
}
