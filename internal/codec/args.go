package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Args carries a kind's arguments to its handler unchanged, or fails. It is safe for concurrent use.
type Args[A any] struct {
	shape   *shape
	fast    bool
	untyped bool
	retired []string
	// validates is set if *A has a Validate method, and pointerValidates if A is itself a pointer that
	// has one.
	validates, pointerValidates bool
}

type validator interface{ Validate() error }

// NewArgs refuses a type that would not arrive the same. Retired are the JSON names of fields that A no
// longer has, and whose stored values may be dropped. A nested one is dotted, with no index or map key:
// "lines.price".
func NewArgs[A any](retired ...string) (*Args[A], error) {
	t := reflect.TypeFor[A]()
	found := examine(t)
	if found.err != nil {
		return nil, found.err
	}
	for _, name := range retired {
		if name == "" {
			return nil, errors.New("the name of a retired field is empty")
		}
		if found.root.hasPath(name) {
			return nil, fmt.Errorf("%q is retired, and is still a field of %v: remove one or the other", name, t)
		}
	}
	return &Args[A]{
		shape: found.root, fast: found.fast, untyped: found.untyped, retired: slices.Clone(retired),
		validates: has[validator](t), pointerValidates: t.Implements(reflect.TypeFor[validator]()),
	}, nil
}

// Encode writes what encoding/json would, and refuses a value that would not arrive the same. A time is
// the same if it is the same instant, and an empty slice or map is the same as a nil one.
func (a *Args[A]) Encode(args *A) ([]byte, error) { return a.shape.encode(args) }

// Decode replaces *into. It fails if the text holds a value that A has no place for, unless that is a zero
// one or its field is retired. What a type's own UnmarshalJSON drops cannot be seen.
func (a *Args[A]) Decode(text string, into *A) error {
	var zero A
	*into = zero
	mayRound := a.untyped && hasLongNumber(text)
	exact := !mayRound && decodeExactly(text, into)
	if exact && a.fast {
		return nil
	}
	*into = zero
	if exact && json.Unmarshal([]byte(text), into) == nil {
		return nil
	}
	*into = zero
	return a.shape.decode(text, a.retired, into)
}

// Validate calls the arguments' own Validate method, if they have one.
func (a *Args[A]) Validate(args *A) error {
	switch {
	case a.validates:
		return any(args).(validator).Validate()
	case !a.pointerValidates:
		return nil
	case reflect.ValueOf(*args).IsNil():
		return fmt.Errorf("the arguments are a nil %v", a.shape.typ)
	}
	return any(*args).(validator).Validate()
}

// Fields lists the JSON names of a struct's fields. For any other type it returns nil.
func (a *Args[A]) Fields() (names []string) {
	for _, f := range a.shape.pointee().fields {
		names = append(names, f.name)
	}
	return names
}

// What [Args.Nullable] lists besides the names of fields. No such name has a comma.
const (
	Whole      = ""       // the arguments themselves, if they are no struct
	EveryEntry = ",every" // the entries of arguments that are a map
	Untyped    = ",any"   // after a place that can hold both the number 1 and the text "1"
)

// Nullable lists the places where false, 0 and "" are not the same as no value, for unique keys.
func (a *Args[A]) Nullable() []string {
	top := a.shape.pointee()
	var places []string
	add := func(place string, s *shape) {
		if s.untyped() {
			places = append(places, place+Untyped)
		} else if s.nullable() {
			places = append(places, place)
		}
	}
	for _, f := range top.fields {
		add(f.name, f.shape)
	}
	if top.fields == nil {
		add(Whole, a.shape)
	}
	if top.untyped() || top.typ.Kind() == reflect.Map && !top.custom {
		places = append(places, EveryEntry)
	}
	return places
}

func (s *shape) untyped() bool {
	t := s.pointee().typ
	return t.Kind() == reflect.Interface || t == rawType
}

func (s *shape) nullable() bool {
	if !s.custom {
		return s.typ.Kind() == reflect.Pointer
	}
	defer func() { _ = recover() }() // a type that cannot write its zero value does not write it as null
	return writtenAs(reflect.New(s.typ), "null")
}
