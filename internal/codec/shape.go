package codec

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"
)

var (
	timeType   = reflect.TypeFor[time.Time]()
	rawType    = reflect.TypeFor[json.RawMessage]()
	numberType = reflect.TypeFor[json.Number]()
)

// lossless are common types whose own JSON keeps every value, so that none needs a round trip.
var lossless = map[string]bool{
	"encoding/json.RawMessage":    true,
	"net/netip.Addr":              true,
	"github.com/google/uuid.UUID": true,
}

// A shape is a type as JSON sees it.
type shape struct {
	typ       reflect.Type
	custom    bool    // it has methods that choose its JSON, so its parts are unknown
	customKey bool    // the same for a map's keys
	elem      *shape  // of a pointer, slice, array or map
	fields    []field // of a struct, with those that it embeds
	optional  [][]int // the indexes of a struct's embedded pointers
	risky     bool    // a value can change with no sign of that in its JSON
}

// findings are what is known of a type before any value of it is seen.
type findings struct {
	root    *shape
	err     error // why no value of it can be trusted to JSON
	untyped bool  // it holds an interface
	fast    bool  // go-json reads it as encoding/json does, which the fuzz tests check
}

var examined sync.Map // of reflect.Type to *findings

func examine(t reflect.Type) *findings {
	if found, ok := examined.Load(t); ok {
		return found.(*findings)
	}
	e := examiner{found: &findings{fast: true}, shapes: map[reflect.Type]*shape{}}
	e.found.root, e.found.err = e.shape(t)
	e.found.fast = e.found.fast && e.found.err == nil
	examined.Store(t, e.found)
	return e.found
}

type examiner struct {
	found  *findings
	shapes map[reflect.Type]*shape
}

func (e examiner) shape(t reflect.Type) (*shape, error) {
	if s := e.shapes[t]; s != nil {
		return s, nil
	}
	// Risky until its parts are known, so that a recursive type, which meets this entry, stays risky:
	// its values can nest deeper than JSON allows.
	s := &shape{typ: t, risky: true}
	e.shapes[t] = s
	if encodesItself(t) || decodesItself(t) {
		s.custom, s.risky = true, !lossless[t.PkgPath()+"."+t.Name()]
		return s, checkMethods(t)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return nil, fmt.Errorf("JSON cannot hold a %v: use another type, or tag the field `json:\"-\"`", t)
	case reflect.Interface:
		e.found.untyped = true
		if t.NumMethod() > 0 {
			return nil, fmt.Errorf("JSON does not keep the type of a value in the interface %v: use a concrete type", t)
		}
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return s, e.container(s)
	case reflect.Struct:
		return s, e.structure(s)
	default:
		// go-json rounds a float32 twice, by way of a float64, and takes an empty string for a json.Number.
		e.found.fast = e.found.fast && t.Kind() != reflect.Float32 && t != numberType
		s.risky = false
	}
	return s, nil
}

func (e examiner) container(s *shape) (err error) {
	if s.elem, err = e.shape(s.typ.Elem()); err != nil {
		return err
	}
	switch s.typ.Kind() {
	case reflect.Pointer:
		s.risky = s.elem.risky || s.elem.canBeNull()
	case reflect.Map:
		key := s.typ.Key()
		s.customKey = has[encoding.TextMarshaler](key) || decodesItself(key)
		s.risky = s.elem.risky || s.customKey
		return checkKeyType(key)
	default:
		s.risky = s.elem.risky
	}
	return nil
}

func (s *shape) canBeNull() bool {
	kind := s.typ.Kind()
	return s.custom || kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map
}

// pointee is what is left of s without its pointers.
func (s *shape) pointee() *shape {
	for s.typ.Kind() == reflect.Pointer {
		s = s.elem
	}
	return s
}

func checkKeyType(t reflect.Type) error {
	zero := reflect.Zero(t)
	writes, reads := t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), has[encoding.TextUnmarshaler](t)
	if t.Kind() == reflect.String || writes && reads || !writes && (zero.CanInt() || zero.CanUint()) {
		return nil
	}
	return fmt.Errorf("JSON cannot hold a map with keys of type %v: use strings, integers, or a type with MarshalText and UnmarshalText", t)
}

// checkMethods refuses a type whose own methods cannot carry its values.
func checkMethods(t reflect.Type) error {
	switch {
	case !decodesItself(t):
		return fmt.Errorf("%v writes its own JSON and cannot read it: give it UnmarshalJSON or UnmarshalText", t)
	case !encodesItself(t) && !has[json.Unmarshaler](t) && t.Kind() != reflect.String:
		return fmt.Errorf("%v is read from text and is not written as text: give it MarshalText", t)
	case t.Kind() != reflect.Struct:
		return nil
	}
	for embedded := range t.Fields() {
		if !embedded.Anonymous || !encodesItself(indirect(embedded.Type)) {
			continue
		}
		for other := range t.Fields() {
			if other.Name != embedded.Name && holdsData(other) && swallows(t, embedded, other) {
				return fmt.Errorf("JSON would drop the field %s of %v, which takes its JSON from the embedded %v: give that field a name",
					other.Name, t, embedded.Type)
			}
		}
	}
	return nil
}

// swallows reports whether an embedded field's JSON methods take over a struct, so that its other
// field is lost. Reflection cannot tell a promoted method from the struct's own, so this tries them.
func swallows(t reflect.Type, embedded, other reflect.StructField) bool {
	defer func() { _ = recover() }() // a method that cannot take a zero value is left to the check of each value
	whole, part := reflect.New(t), reflect.New(indirect(embedded.Type))
	if embedded.Type.Kind() == reflect.Pointer {
		whole.Elem().FieldByIndex(embedded.Index).Set(part)
	}
	wholeText, err := json.Marshal(whole.Interface())
	partText, _ := json.Marshal(part.Interface())
	if err != nil || !bytes.Equal(wholeText, partText) {
		return false
	}
	err = json.Unmarshal(wholeText, whole.Interface())
	return err == nil && whole.Elem().FieldByIndex(other.Index).IsZero()
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
