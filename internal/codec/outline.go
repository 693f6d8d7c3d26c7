package codec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// An Outline is a type as data, by which a program that lacks the type can tell whether JSON fits it. It has a
// part for each type inside, and the first is for the whole.
type Outline []Part

// A Part is one type of an [Outline].
type Part struct {
	Type    string   `json:"type"` // a key of [scalars], or one of the constants below
	Format  string   `json:"format,omitzero"`
	Null    bool     `json:"null,omitzero"`
	Members []Member `json:"members,omitempty"` // of a struct
	Element int      `json:"element,omitzero"`  // the index of the part for those of a list or a map
	Key     string   `json:"key,omitzero"`      // the Type of a map's keys, if they are integers
	Length  *int     `json:"length,omitzero"`   // of a list that is an array
}

// A Member is a field of a struct.
type Member struct {
	Name     string `json:"name"`
	Part     int    `json:"part"`
	Required bool   `json:"required,omitzero"`
	Quoted   bool   `json:"quoted,omitzero"` // its JSON is written inside a text
}

// The types of a [Part] that are not named as Go names them, or are no number, text or boolean.
const (
	TimePart   = "time.Time"
	BytesPart  = "[]uint8"
	StructPart = "struct"
	MapPart    = "map"
	ListPart   = "list"
	OpaquePart = "any" // only the type itself knows what fits it
)

// The formats of a [Part], which say more than its type.
const (
	DurationFormat = "duration" // of an int64
	TextFormat     = "text"     // of an opaque type that reads itself from text
)

var scalars = byName(false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
	uintptr(0), float32(0), 0.0, []byte{}, reflect.Zero(timeType).Interface())

func byName(zeros ...any) map[string]any {
	named := map[string]any{}
	for _, zero := range zeros {
		named[fmt.Sprintf("%T", zero)] = zero
	}
	return named
}

// Outline describes A. It requires each field but pointers and those marked omitempty or omitzero.
func (a *Args[A]) Outline() Outline {
	var o Outline
	o.add(a.shape.pointee(), map[*shape]int{})
	return o
}

// add returns the index of a shape's part.
func (o *Outline) add(s *shape, indexes map[*shape]int) int {
	if index, seen := indexes[s]; seen {
		return index
	}
	index := len(*o)
	indexes[s] = index
	*o = append(*o, Part{})

	inner := s.pointee()
	part := Part{Type: inner.partType(), Format: inner.partFormat(), Null: !s.zeroIsNotNull()}
	switch part.Type {
	case StructPart:
		part.Null = part.Null || inner.fields == nil // there is nothing to say
		for _, f := range inner.fields {
			part.Members = append(part.Members, Member{f.name, o.add(f.shape, indexes), f.required(), f.quoted && isScalar(f.shape.pointee().typ)})
		}
	case ListPart, MapPart:
		part.Element = o.add(inner.elem, indexes)
		if inner.typ.Kind() == reflect.Array {
			part.Length = new(inner.typ.Len())
		}
		if part.Type == MapPart && !inner.customKey && inner.typ.Key().Kind() != reflect.String {
			part.Key = inner.typ.Key().Kind().String()
		}
	}
	(*o)[index] = part
	return index
}

func (s *shape) partType() string {
	switch kind := s.typ.Kind(); {
	case s.typ == timeType:
		return TimePart
	case s.custom, s.typ == numberType, kind == reflect.Interface:
		return OpaquePart
	case kind == reflect.Struct:
		return StructPart
	case kind == reflect.Map:
		return MapPart
	case kind == reflect.Slice && s.elem.typ.Kind() == reflect.Uint8 && !s.elem.custom:
		return BytesPart
	case kind == reflect.Slice, kind == reflect.Array:
		return ListPart
	}
	return s.typ.Kind().String()
}

func (s *shape) partFormat() string {
	switch {
	case s.typ == reflect.TypeFor[time.Duration]():
		return DurationFormat
	case s.custom && !has[json.Unmarshaler](s.typ):
		return TextFormat
	}
	return ""
}

func (f *field) required() bool {
	return !f.omitEmpty && !f.omitZero && !f.optional && f.shape.typ.Kind() != reflect.Pointer
}

func (s *shape) zeroIsNotNull() bool { return !s.canBeNull() || s.custom && !s.nullable() }

// Part takes what it does not know, which a later release may have written, for opaque.
func (o Outline) Part(index int) Part {
	if index < 0 || index >= len(o) {
		return Part{Type: OpaquePart, Null: true}
	}
	return o[index]
}

// Example returns JSON with a zero value in every field, for a person to fill in.
func (o Outline) Example() json.RawMessage { return o.ExampleOf(0) }

// ExampleOf is [Outline.Example] for one part.
func (o Outline) ExampleOf(index int) json.RawMessage {
	return json.RawMessage(o.example(index, map[int]bool{}))
}

// example spells out an optional struct only once, since it may hold itself.
func (o Outline) example(index int, spelled map[int]bool) string {
	part := o.Part(index)
	switch {
	case part.Length != nil:
		return "[" + strings.Join(slices.Repeat([]string{o.example(part.Element, spelled)}, *part.Length), ",") + "]"
	case part.Type == ListPart:
		return "[]"
	case part.Type == MapPart:
		return "{}"
	case part.Format == TextFormat:
		return `""`
	case part.Type != StructPart:
		return string(EncodeOwn(scalars[part.Type]))
	case spelled[index] && part.Null:
		return "null"
	}
	spelled[index] = true
	members := make([]string, len(part.Members))
	for i, m := range part.Members {
		value := o.example(m.Part, spelled)
		if m.Quoted {
			value = string(EncodeOwn(value))
		}
		members[i] = string(EncodeOwn(m.Name)) + ":" + value
	}
	return "{" + strings.Join(members, ",") + "}"
}
