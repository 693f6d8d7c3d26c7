// Package digest sums up a value of any type in 64 bits, which are the same in every process and build.
//
// A digest sees the data of a value, exported or not, and no address. A zero field counts as absent and
// fields count by name, so adding or moving one changes nothing. A time counts as its instant.
//
// It leaves out what differs between processes, or may be changing while it reads: functions, channels,
// contexts, locks, atomics, and what a lock probably guards. It follows 16 references deep, which ends cycles.
//
// Digests are stored with jobs that are under way, so the sums must never change.
package digest

import (
	"reflect"
	"time"
	"unsafe"
)

// maxFields bounds the fields that have a digest of their own.
const maxFields = 4

// A Digester sums up values that do not change while it is in use. It is not safe for concurrent use.
type Digester[T any] struct {
	walk   walk
	whole  summer
	fields []field
}

// A field is a part of a value that could be its key.
type field struct {
	name string
	sum  summer
}

// New returns a Digester.
func New[T any]() *Digester[T] {
	t := reflect.TypeFor[T]()
	return &Digester[T]{whole: summerOf(t, true), fields: keyFields(t, "", 3, nil)}
}

// Sum returns the digest of a value. Integers of any type have the same one if they are equal, as do strings.
func (d *Digester[T]) Sum(value *T) uint64 { return d.whole(&d.walk, unsafe.Pointer(value)) }

// Fields names the first few integers and strings in a struct, one of which is likely to be its key.
func (d *Digester[T]) Fields() (names []string) {
	for _, f := range d.fields {
		names = append(names, f.name)
	}
	return names
}

// AppendSums appends the digest of a value, and then that of each of its Fields.
func (d *Digester[T]) AppendSums(sums []uint64, value *T) []uint64 {
	sums = append(sums, d.Sum(value))
	for _, f := range d.fields {
		sums = append(sums, f.sum(&d.walk, unsafe.Pointer(value)))
	}
	return sums
}

// List returns the digest of values in their order.
func (d *Digester[T]) List(values []T) (sum uint64) {
	for i := range values {
		sum = chain(sum, d.Sum(&values[i])+1)
	}
	return sum
}

// keyFields appends those of a struct, and of the structs that it holds down to a depth.
func keyFields(t reflect.Type, name string, depth int, fields []field) []field {
	from := len(fields)
	switch {
	case from == maxFields || opaque(t) || t.ConvertibleTo(reflect.TypeFor[time.Time]()):
	case name != "" && (t.Kind() == reflect.String || reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64):
		fields = append(fields, field{name, summerOf(t, false)})
	case t.Kind() == reflect.Pointer && depth > 0 && (name == "" || !holdsLock(t.Elem())):
		fields = keyFields(t.Elem(), name, depth-1, fields)
		reach(fields[from:], func(p unsafe.Pointer) unsafe.Pointer { return *(*unsafe.Pointer)(p) })
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			from = len(fields)
			fields = keyFields(f.Type, name+"."+f.Name, depth, fields)
			reach(fields[from:], func(p unsafe.Pointer) unsafe.Pointer { return unsafe.Add(p, f.Offset) })
		}
	}
	return fields
}

// reach makes the fields of an inner value readable from an outer one. step leads from the outer to
// the inner, or returns nil.
func reach(fields []field, step func(unsafe.Pointer) unsafe.Pointer) {
	for i, f := range fields {
		fields[i].sum = func(w *walk, p unsafe.Pointer) uint64 {
			p = step(p)
			if p == nil {
				return 0
			}
			return f.sum(w, p)
		}
	}
}
