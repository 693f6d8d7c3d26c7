package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// An Outline is a type as data, by which a program that lacks the type can tell whether JSON fits it. It has a
// part for each type inside, and the first is for the whole.
type Outline []Part

// A Part is one type of an [Outline].
type Part struct {
	Type    string   `json:"type"` // a key of [scalars], or one of the constants below
	Null    bool     `json:"null,omitzero"`
	Members []Member `json:"members,omitempty"` // of a struct
	Element int      `json:"element,omitzero"`  // the index of the part for those of a list or a map
	Length  *int     `json:"length,omitzero"`   // of a list that is an array
}

// A Member is a field of a struct.
type Member struct {
	Name     string `json:"name"`
	Part     int    `json:"part"`
	Required bool   `json:"required,omitzero"`
	Quoted   bool   `json:"quoted,omitzero"` // its JSON is written inside a text
}

const (
	structPart = "struct"
	mapPart    = "map"
	listPart   = "list"
	opaquePart = "any" // only the type itself knows what fits it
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

// Outline describes A. It requires the same fields as [Args.Needs].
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
	part := Part{Type: inner.partType(), Null: !s.zeroIsNotNull()}
	switch part.Type {
	case structPart:
		part.Null = part.Null || inner.fields == nil // there is nothing to say
		for _, f := range inner.fields {
			part.Members = append(part.Members, Member{f.name, o.add(f.shape, indexes), f.required(), f.quoted && isScalar(f.shape.pointee().typ)})
		}
	case listPart, mapPart:
		part.Element = o.add(inner.elem, indexes)
		if inner.typ.Kind() == reflect.Array {
			part.Length = new(inner.typ.Len())
		}
	}
	(*o)[index] = part
	return index
}

func (s *shape) partType() string {
	switch kind := s.typ.Kind(); {
	case s.typ == timeType:
		return timeType.String()
	case s.custom, s.typ == numberType, kind == reflect.Interface:
		return opaquePart
	case kind == reflect.Struct:
		return structPart
	case kind == reflect.Map:
		return mapPart
	case kind == reflect.Slice && s.elem.typ.Kind() == reflect.Uint8 && !s.elem.custom:
		return "[]uint8"
	case kind == reflect.Slice, kind == reflect.Array:
		return listPart
	}
	return s.typ.Kind().String()
}

// Check refuses JSON that has a field which the type lacks, lacks one that it requires, or holds a value of
// another sort.
func (o Outline) Check(text string) error {
	tree, err := parse(text)
	if err != nil {
		return err
	}
	return o.check(0, tree)
}

// part takes what it does not know, which a later release may have written, for opaque.
func (o Outline) part(index int) Part {
	if index < 0 || index >= len(o) {
		return Part{Type: opaquePart, Null: true}
	}
	return o[index]
}

func (o Outline) check(index int, n *node) error {
	part := o.part(index)
	fits := false
	switch zero, isScalar := scalars[part.Type]; {
	case n.text == "null":
		fits = part.Null
	case isScalar:
		fits = json.Unmarshal(n.appendTo(nil), reflect.New(reflect.TypeOf(zero)).Interface()) == nil
	case part.Type == structPart && n.isObject():
		return o.checkMembers(part.Members, n)
	case part.Length != nil && n.isArray() && len(n.children) != *part.Length:
		return fmt.Errorf("it holds a list of %d, and must hold one of %d", len(n.children), *part.Length)
	case part.Type == mapPart && n.isObject(), part.Type == listPart && n.isArray():
		for _, child := range n.children {
			if err := o.check(part.Element, child); err != nil {
				return err
			}
		}
		return nil
	default:
		fits = part.Type != structPart && part.Type != mapPart && part.Type != listPart
	}
	if !fits {
		return fmt.Errorf("it holds %s that cannot be read as %s", n.sort(), part.Type)
	}
	return nil
}

func (o Outline) checkMembers(members []Member, object *node) error {
	for _, child := range object.children {
		i := slices.IndexFunc(members, func(m Member) bool { return m.Name == child.name })
		if i < 0 {
			return within(child.name, errors.New("there is no such field"))
		}
		if err := o.checkMember(members[i], child); err != nil {
			return within(child.name, err)
		}
	}
	for _, m := range members {
		if m.Required && !slices.ContainsFunc(object.children, func(child *node) bool { return child.name == m.Name }) {
			return within(m.Name, errors.New("it is missing: give it a value, even if that is a zero one"))
		}
	}
	return nil
}

func (o Outline) checkMember(m Member, n *node) error {
	if !m.Quoted || n.text == "null" {
		return o.check(m.Part, n)
	}
	var inside string
	if json.Unmarshal(n.appendTo(nil), &inside) != nil || inside != strings.TrimSpace(inside) {
		return fmt.Errorf("it holds %s, and must be a text with a %s in it", n.sort(), o.part(m.Part).Type)
	}
	tree, err := parse(inside)
	if err != nil {
		return fmt.Errorf("it holds text that cannot be read as %s", o.part(m.Part).Type)
	}
	return o.check(m.Part, tree)
}

// Example returns JSON with a zero value in every field, for a person to fill in.
func (o Outline) Example() json.RawMessage { return json.RawMessage(o.example(0, map[int]bool{})) }

// example spells out an optional struct only once, since it may hold itself.
func (o Outline) example(index int, spelled map[int]bool) string {
	part := o.part(index)
	switch {
	case part.Length != nil:
		return "[" + strings.Join(slices.Repeat([]string{o.example(part.Element, spelled)}, *part.Length), ",") + "]"
	case part.Type == listPart:
		return "[]"
	case part.Type == mapPart:
		return "{}"
	case part.Type != structPart:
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
