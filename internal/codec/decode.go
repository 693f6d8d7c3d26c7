package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	gojson "github.com/goccy/go-json"
	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

// exactly reads as encoding/json does, but fails wherever that would drop or overwrite a value.
var exactly = []jsonv2.Options{jsonv2.JoinOptions(
	gojson.DefaultOptionsV1(),
	jsonv2.RejectUnknownMembers(true),
	jsonv2.MatchCaseInsensitiveNames(false),
	jsontext.AllowDuplicateNames(false),
	jsontext.AllowInvalidUTF8(false),
	gojson.UnmarshalArrayFromAnyLength(false),
	gojson.ReportErrorsWithLegacySemantics(false),
)}

// decodeExactly is the fast path, for text that was written from the type that reads it.
func decodeExactly(text string, into any) bool {
	return jsonv2.Unmarshal([]byte(text), into, exactly...) == nil
}

// hasLongNumber reports whether text may hold an integer with more digits than a float64 keeps.
func hasLongNumber(text string) bool {
	digits := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '.' || c == '"':
			digits = math.MinInt // those of a fraction or a string do not count
		case c < '0' || c > '9':
			digits = 0
		case digits == 15:
			return true
		default:
			digits++
		}
	}
	return false
}

var errNoPlace = errors.New("it holds a value, and the handler's type has no place for it: " +
	"run a worker whose type has the field, or retire the field")

// decode is the slow path. It takes out of the text what may be dropped, and reads the rest.
func (s *shape) decode(text string, retired []string, into any) error {
	tree, err := parse(text)
	if err != nil {
		return err
	}
	if err := s.fit(tree, retired); err != nil {
		return err
	}
	if json.Unmarshal(tree.appendTo(nil), into) != nil {
		return s.misfit(tree)
	}
	return nil
}

// fit removes the parts of n that the type has no place for. It fails if one of them is neither zero
// nor a retired field.
func (s *shape) fit(n *node, retired retirements) error {
	s = s.pointee()
	switch kind := s.typ.Kind(); {
	case s.custom:
		return nil
	case kind == reflect.Struct && n.isObject():
		return s.fitFields(n, retired)
	case kind == reflect.Array && n.isArray() && len(n.children) > s.typ.Len():
		surplus := n.children[s.typ.Len():]
		if slices.ContainsFunc(surplus, retired.holdsValue) {
			return fmt.Errorf("it has %d elements, and a %v has no place for them all", len(n.children), s.typ)
		}
		n.children = n.children[:s.typ.Len()]
	case kind == reflect.Interface && n.isRounded(64):
		return errors.New("it holds an integer that an interface would round to a float64: declare its type, or write it as text")
	case (kind == reflect.Map || kind == reflect.Interface) && n.isObject():
		if s.keysCollide(n) {
			return errors.New("it has one key twice, so one of the values would be lost")
		}
	}
	inner := s.elem
	if s.typ.Kind() == reflect.Interface {
		inner = s
	}
	if inner == nil {
		return nil
	}
	for _, child := range n.children {
		if err := inner.fit(child, retired); err != nil {
			return err
		}
	}
	return nil
}

func (s *shape) fitFields(n *node, retired retirements) error {
	// Names match in any case, so several members may want one field. An exact match wins.
	holders := map[*field]*node{}
	for _, member := range n.children {
		f := s.fieldFor(member.name)
		if f == nil || slices.Contains(retired, member.name) {
			continue
		}
		if holder := holders[f]; holder == nil || holder.name != f.name || member.name == f.name {
			holders[f] = member
		}
	}
	var kept []*node
	for _, member := range n.children {
		f := s.fieldFor(member.name)
		switch {
		case holders[f] == member:
			if err := f.shape.fit(member, retired.inside(f.name)); err != nil {
				return within(f.name, err)
			}
			kept = append(kept, member)
		case !retired.memberHoldsValue(member):
		case f != nil:
			return within(member.name, fmt.Errorf("it holds a value, and another field takes its place in %q", f.name))
		default:
			return within(member.name, errNoPlace)
		}
	}
	n.children = kept
	return nil
}

// keysCollide reports whether two members of an object would be one entry of a map, as "1" and "01" may.
func (s *shape) keysCollide(n *node) bool {
	set := s.keySet()
	err := json.Unmarshal(n.keysOnly().appendTo(nil), set.Interface())
	return err == nil && set.Elem().Len() < len(n.children)
}

// keySet returns a pointer to a map with the keys that s has when it holds an object.
func (s *shape) keySet() reflect.Value {
	if s.typ.Kind() != reflect.Map {
		return reflect.ValueOf(new(map[string]bool))
	}
	return reflect.New(reflect.MapOf(s.typ.Key(), reflect.TypeFor[bool]()))
}

// misfit names the part of n that encoding/json could not read. Its own error may quote the value, and
// does not say where a type's own method failed.
func (s *shape) misfit(n *node) error {
	if err := s.findMisfit(n); err != nil {
		return err
	}
	return fmt.Errorf("they cannot be read as a %v", s.typ)
}

func (s *shape) findMisfit(n *node) error {
	inner := s.pointee()
	kind := inner.typ.Kind()
	switch {
	case inner.custom:
	case kind == reflect.Struct && n.isObject():
		for _, member := range n.children {
			f := inner.fieldFor(member.name)
			if err := f.findMisfit(member); err != nil {
				return within(f.name, err)
			}
		}
		return nil
	case kind == reflect.Map && n.isObject(), (kind == reflect.Slice || kind == reflect.Array) && n.isArray():
		for _, child := range n.children {
			if err := inner.elem.findMisfit(child); err != nil {
				return err
			}
		}
		if kind == reflect.Map && json.Unmarshal(n.keysOnly().appendTo(nil), inner.keySet().Interface()) != nil {
			return fmt.Errorf("it has a key that cannot be read as %v", inner.typ.Key())
		}
		return nil
	}
	if json.Unmarshal(n.appendTo(nil), reflect.New(s.typ).Interface()) != nil {
		return fmt.Errorf("it holds %s that cannot be read as %v", n.sort(), s.typ)
	}
	return nil
}

func (f *field) findMisfit(n *node) error {
	if !f.quoted {
		return f.shape.findMisfit(n)
	}
	alone := reflect.StructOf([]reflect.StructField{{Name: "V", Type: f.shape.typ, Tag: `json:",string"`}})
	object := &node{text: "{}", children: []*node{{key: `"V"`, text: n.text, children: n.children}}}
	if json.Unmarshal(object.appendTo(nil), reflect.New(alone).Interface()) != nil {
		return fmt.Errorf("it holds %s that cannot be read as a quoted %v", n.sort(), f.shape.typ)
	}
	return nil
}

// retirements are the dotted names of the retired fields at or below one place.
type retirements []string

func (r retirements) inside(name string) retirements {
	var inner retirements
	for _, path := range r {
		if rest, ok := strings.CutPrefix(path, name+"."); ok {
			inner = append(inner, rest)
		}
	}
	return inner
}

// holdsValue reports whether n has anything besides zeros and retired fields. The keys of a set, such
// as {"a":{}}, count as values.
func (r retirements) holdsValue(n *node) bool {
	if n.isObject() {
		isSet := len(n.children) > 0 && !slices.ContainsFunc(n.children, func(m *node) bool { return !m.isObject() || !m.isZero() })
		return isSet || slices.ContainsFunc(n.children, r.memberHoldsValue)
	}
	return !n.isZero()
}

func (r retirements) memberHoldsValue(member *node) bool {
	return !slices.Contains(r, member.name) && r.inside(member.name).holdsValue(member)
}
