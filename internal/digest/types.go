package digest

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// A summer returns the digest of the value at p, which is 0 for a zero value. One is built for each
// type. It reads through unsafe pointers because package reflect will not hand out unexported times and maps.
type summer func(w *walk, p unsafe.Pointer) uint64

// A place is a type and where it was met. own is true inside the value itself, and false behind a
// reference to something that other values may share.
type place struct {
	t   reflect.Type
	own bool
}

var summers sync.Map // place → summer

func summerOf(t reflect.Type, own bool) summer {
	known, ok := summers.Load(place{t, own})
	if !ok {
		known, _ = summers.LoadOrStore(place{t, own}, build(t, own))
	}
	return known.(summer)
}

func build(t reflect.Type, own bool) summer {
	switch {
	case opaque(t):
		return nothing
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return instant
	case t == reflect.TypeFor[time.Location]():
		return func(_ *walk, p unsafe.Pointer) uint64 { return text((*time.Location)(p).String()) }
	}
	switch t.Kind() {
	case reflect.Struct:
		return structSummer(t, own)
	case reflect.Array:
		element, size, n := summerOf(t.Elem(), own), t.Elem().Size(), t.Len()
		return func(w *walk, p unsafe.Pointer) uint64 { return sequence(w, element, p, size, n) }
	case reflect.Pointer:
		return pointerSummer(t, own)
	case reflect.Slice:
		return sliceSummer(t)
	case reflect.Map:
		return mapSummer(t)
	case reflect.Interface:
		return interfaceSummer(t, own)
	}
	if scalar, ok := scalars[t.Kind()]; ok {
		return scalar
	}
	return nothing
}

var scalars = map[reflect.Kind]summer{
	reflect.Int: integer[int], reflect.Int8: integer[int8], reflect.Int16: integer[int16], reflect.Int32: integer[int32], reflect.Int64: integer[int64],
	reflect.Uint: integer[uint], reflect.Uint8: integer[uint8], reflect.Uint16: integer[uint16], reflect.Uint32: integer[uint32], reflect.Uint64: integer[uint64],
	reflect.Bool:       integer[uint8],
	reflect.Float32:    func(_ *walk, p unsafe.Pointer) uint64 { return float(float64(*(*float32)(p))) },
	reflect.Float64:    func(_ *walk, p unsafe.Pointer) uint64 { return float(*(*float64)(p)) },
	reflect.Complex64:  func(_ *walk, p unsafe.Pointer) uint64 { return pair(complex128(*(*complex64)(p))) },
	reflect.Complex128: func(_ *walk, p unsafe.Pointer) uint64 { return pair(*(*complex128)(p)) },
	reflect.String:     func(w *walk, p unsafe.Pointer) uint64 { return w.text(*(*string)(p)) },
}

func nothing(*walk, unsafe.Pointer) uint64 { return 0 }

func integer[N int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64](_ *walk, p unsafe.Pointer) uint64 {
	return uint64(*(*N)(p))
}

func float(f float64) uint64 {
	if math.IsNaN(f) { // its bits depend on the processor
		return 1
	}
	return math.Float64bits(f)
}

func pair(c complex128) uint64 { return chain(mix(float(real(c))), float(imag(c))) }

func text(s string) uint64 {
	if s == "" {
		return 0
	}
	return xxhash.Sum64String(s)
}

func instant(_ *walk, p unsafe.Pointer) uint64 {
	t := (*time.Time)(p)
	return chain(uint64(t.Unix()-time.Time{}.Unix()), uint64(t.Nanosecond()))
}

// mix is the finaliser of SplitMix64. It maps no two numbers to one, and 0 to 0.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func chain(sum, next uint64) uint64 { return mix(sum*0x9e3779b97f4a7c15 + next) }

func sequence(w *walk, element summer, first unsafe.Pointer, size uintptr, n int) (sum uint64) {
	for i := 0; i < n && size > 0; i++ {
		sum = chain(sum, element(w, unsafe.Add(first, uintptr(i)*size)))
	}
	return sum
}

func structSummer(t reflect.Type, own bool) summer {
	type part struct {
		name   uint64
		offset uintptr
		sum    summer
	}
	var parts []part
	locked := holdsLock(t)
	for f := range t.Fields() {
		if f.Name == "_" || locked && guarded(f, own) {
			continue
		}
		// What a field refers to may be shared, unlike what it holds.
		held := f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Array || f.Anonymous
		parts = append(parts, part{text(f.Name), f.Offset, summerOf(f.Type, own && held)})
	}
	return func(w *walk, p unsafe.Pointer) (sum uint64) {
		for _, part := range parts {
			if digest := part.sum(w, unsafe.Add(p, part.offset)); digest != 0 {
				sum += mix(digest ^ part.name)
			}
		}
		return sum
	}
}

// guarded reports whether to leave out a field of a struct that has a lock. One that is shared, such as a
// database's pool, shows only what it exports. To read a map while it is written would end the process.
func guarded(f reflect.StructField, own bool) bool {
	kind := f.Type.Kind()
	return kind == reflect.Map || !f.IsExported() && (!own || kind == reflect.Pointer || kind == reflect.Interface)
}

func holdsLock(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		held := f.Type
		if held.Kind() == reflect.Pointer || held.Kind() == reflect.Array {
			held = held.Elem()
		}
		if held.PkgPath() == "sync" || held.PkgPath() == "sync/atomic" {
			return true
		}
	}
	return false
}

func opaque(t reflect.Type) bool {
	return slices.Contains([]string{"sync", "sync/atomic", "context", "reflect", "runtime"}, t.PkgPath())
}
