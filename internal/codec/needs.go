package codec

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Needs say which fields a person who writes arguments must give, for a program without their Go type.
// There is one for each struct, list and map in the type, and the first is for the arguments themselves.
type Needs []Need

// A Need is about the members of an object. The name [EveryEntry] stands for those of a list or a map.
type Need struct {
	Required []string       `json:"required,omitempty"`
	NotNull  []string       `json:"notNull,omitempty"` // null would be read as zero
	Inside   map[string]int `json:"inside,omitempty"`  // a member's own Need, by its index
}

// Needs requires each field but pointers and those marked omitempty or omitzero.
func (a *Args[A]) Needs() Needs {
	var needs Needs
	needs.add(a.shape, map[*shape]int{})
	return needs
}

// add returns the index of a shape's Need, if it has one.
func (n *Needs) add(s *shape, indexes map[*shape]int) (index int, ok bool) {
	s = s.pointee()
	if known, seen := indexes[s]; seen || s.fields == nil && s.elem == nil {
		return known, seen
	}
	index = len(*n)
	indexes[s], *n = index, append(*n, Need{})
	need := Need{Inside: map[string]int{}}
	members := s.fields
	if s.elem != nil {
		members = []field{{name: EveryEntry, shape: s.elem, optional: true}}
	}
	for _, f := range members {
		required := f.required()
		if required {
			need.Required = append(need.Required, f.name)
		}
		if (required || f.name == EveryEntry) && f.shape.zeroIsNotNull() {
			need.NotNull = append(need.NotNull, f.name)
		}
		if inner, ok := n.add(f.shape, indexes); ok {
			need.Inside[f.name] = inner
		}
	}
	(*n)[index] = need
	return index, true
}

func (f *field) required() bool {
	return !f.omitEmpty && !f.omitZero && !f.optional && f.shape.typ.Kind() != reflect.Pointer
}

func (s *shape) zeroIsNotNull() bool { return !s.canBeNull() || s.custom && !s.nullable() }

// Lacking returns the dotted name of a field that decoded JSON lacks, or "".
func (n Needs) Lacking(object map[string]any) string {
	if len(n) == 0 {
		return ""
	}
	path, _ := n.lacking(n[0], object)
	return strings.Join(path, ".")
}

func (n Needs) lacking(need Need, value any) (path []string, lacks bool) {
	object, _ := value.(map[string]any)
	for _, name := range need.Required {
		if _, given := object[name]; !given {
			return []string{name}, true
		}
	}
	entries, _ := value.([]any)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		entries = append(entries, object[name])
		if path, lacks := n.lackingIn(need, name, object[name]); lacks {
			return slices.Insert(path, 0, name), true
		}
	}
	for _, entry := range entries {
		if path, lacks := n.lackingIn(need, EveryEntry, entry); lacks {
			return path, true
		}
	}
	return nil, false
}

func (n Needs) lackingIn(need Need, member string, value any) (path []string, lacks bool) {
	if value == nil {
		return nil, slices.Contains(need.NotNull, member)
	}
	if inner, ok := need.Inside[member]; ok && inner < len(n) {
		return n.lacking(n[inner], value)
	}
	return nil, false
}
