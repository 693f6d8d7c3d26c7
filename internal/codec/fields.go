package codec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A field is a member of a struct's JSON object.
type field struct {
	name      string
	goName    string
	index     []int
	shape     *shape
	omitEmpty bool
	omitZero  bool
	quoted    bool // it has the option "string"
	optional  bool // it is promoted through an embedded pointer
	risky     bool
}

type zeroer interface{ IsZero() bool }

func (e examiner) structure(s *shape) error {
	if err := e.addFields(s, s.typ, nil, false); err != nil {
		return err
	}
	s.risky = s.optional != nil || slices.ContainsFunc(s.fields, func(f field) bool { return f.risky })
	return nil
}

// addFields adds to s the fields of t, which s embeds at this index.
func (e examiner) addFields(s *shape, t reflect.Type, at []int, optional bool) error {
	for declared := range t.Fields() {
		if declared.Tag.Get("json") == "-" || !declared.IsExported() && !holdsData(declared) {
			continue
		}
		name, options := parseTag(declared.Tag.Get("json"))
		index := slices.Concat(at, declared.Index)
		pointer := declared.Type.Kind() == reflect.Pointer
		embedded := declared.Anonymous && indirect(declared.Type).Kind() == reflect.Struct
		var err error
		switch {
		case !declared.IsExported() && !embedded:
			err = fmt.Errorf("JSON would drop the field %s of %v: export it, or tag it `json:\"-\"`", declared.Name, t)
		case !declared.IsExported() && pointer:
			err = fmt.Errorf("JSON cannot fill the %v that %v embeds: export that type, or embed it without the pointer", declared.Type, t)
		case embedded && name == "" && pointer:
			err = e.addEmbeddedPointer(s, declared.Type, index)
		case embedded && name == "":
			err = e.addFields(s, declared.Type, index, optional)
		default:
			err = e.addField(s, declared.Type, field{
				name: name, goName: declared.Name, index: index, optional: optional,
				omitEmpty: slices.Contains(options, "omitempty"),
				omitZero:  slices.Contains(options, "omitzero"),
				quoted:    slices.Contains(options, "string"),
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e examiner) addEmbeddedPointer(s *shape, t reflect.Type, index []int) error {
	again := slices.ContainsFunc(s.optional, func(earlier []int) bool { return s.typ.FieldByIndex(earlier).Type == t })
	if again || t.Elem() == s.typ {
		return fmt.Errorf("JSON would drop a %v that %v embeds, since its fields have the names of others: give it a name", t, s.typ)
	}
	s.optional = append(s.optional, index)
	return e.addFields(s, t.Elem(), index, true)
}

func (e examiner) addField(s *shape, t reflect.Type, f field) (err error) {
	if f.name == "" {
		f.name = f.goName
	}
	if twin := s.field(f.name); twin != nil {
		return fmt.Errorf("JSON would drop a field of %v, since %s and %s are both named %q: tag one with another name",
			s.typ, twin.goName, f.goName, f.name)
	}
	if f.shape, err = e.shape(t); err != nil {
		return within(f.name, err)
	}
	if inner := indirect(t); f.quoted && decodesItself(inner) && isScalar(inner) {
		return within(f.name, fmt.Errorf("the tag's option \"string\" would apply to reading a %v and not to writing it: remove it", inner))
	}
	f.risky = f.shape.risky || f.omitZero && has[zeroer](indirect(t))
	s.fields = append(s.fields, f)
	return nil
}

func isScalar(t reflect.Type) bool { return t.Kind() <= reflect.Float64 || t.Kind() == reflect.String }

// holdsData is false for a field that is left out on purpose, or has no room for a value.
func holdsData(f reflect.StructField) bool {
	return f.Tag.Get("json") != "-" && f.Name != "_" && f.Type.Size() > 0
}

// parseTag gives no name where encoding/json would not use the one that is there.
func parseTag(tag string) (name string, options []string) {
	parts := strings.Split(tag, ",")
	for _, r := range parts[0] {
		printable := r >= ' ' && r <= '~' || unicode.IsLetter(r) || unicode.IsDigit(r)
		if !printable || strings.ContainsRune("\"'`\\", r) {
			return "", parts[1:]
		}
	}
	return parts[0], parts[1:]
}

// field returns the field with exactly this name, or nil.
func (s *shape) field(name string) *field {
	return s.fieldWhere(func(f *field) bool { return f.name == name })
}

// fieldFor returns the field that encoding/json would put a member of this name in, or nil.
func (s *shape) fieldFor(name string) *field {
	if f := s.field(name); f != nil {
		return f
	}
	return s.fieldWhere(func(f *field) bool { return strings.EqualFold(f.name, name) })
}

func (s *shape) fieldWhere(match func(*field) bool) *field {
	for i := range s.fields {
		if match(&s.fields[i]) {
			return &s.fields[i]
		}
	}
	return nil
}

// hasPath reports whether a dotted name leads to a field.
func (s *shape) hasPath(path string) bool {
	for seen := map[*shape]bool{}; s.elem != nil && !seen[s]; s = s.elem {
		seen[s] = true
	}
	return slices.ContainsFunc(s.fields, func(f field) bool {
		rest, inside := strings.CutPrefix(path, f.name+".")
		return path == f.name || inside && f.shape.hasPath(rest)
	})
}

// A fieldError says where a fault lies. Its path leaves out indexes and a map's keys, which are values.
type fieldError struct {
	outward []string // the names, from the innermost
	err     error
}

func (e *fieldError) Error() string {
	path := slices.Clone(e.outward)
	slices.Reverse(path)
	return Problem{path, e.err}.Error()
}

// within places an error, if there is one, in the named field.
func within(name string, err error) error {
	if err == nil {
		return nil
	}
	placed, ok := err.(*fieldError) //nolint:errorlint // they are wrapped only once they leave this package
	if !ok {
		placed = &fieldError{err: err}
	}
	placed.outward = append(placed.outward, name)
	return placed
}
