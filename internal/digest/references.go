package digest

import (
	"reflect"
	"sync"
	"unsafe"
)

const maxDepth = 16

// A walk follows references. It remembers what each led to at each depth, so that a digest does not depend
// on what is shared, and shared or cyclic data is not read again for every path to it.
type walk struct {
	depth int
	known map[reference]uint64
}

type reference struct {
	place
	to            unsafe.Pointer
	length, depth int
}

// follow calls sum one reference deeper, and remembers the result where that is likely to pay. It does
// not for small things, which are quicker to read again, nor for short ones that an element refers to
// directly, which are seldom shared.
func (w *walk) follow(r reference, small bool, sum func() uint64) uint64 {
	if w.depth == maxDepth {
		return 0
	}
	r.depth = w.depth
	w.depth++
	digest := w.recall(r, !small && (r.depth > 0 || r.length > manyItems), sum)
	w.depth--
	return digest
}

func (w *walk) recall(r reference, remember bool, sum func() uint64) uint64 {
	if !remember {
		return sum()
	}
	digest, ok := w.known[r]
	if !ok {
		digest = sum()
		if w.known == nil {
			w.known = make(map[reference]uint64)
		}
		w.known[r] = digest
	}
	return digest
}

// text reads a long text once, however many elements share it.
func (w *walk) text(s string) uint64 {
	if len(s) <= longText {
		return text(s)
	}
	return w.recall(reference{to: unsafe.Pointer(unsafe.StringData(s)), length: len(s)}, true, func() uint64 { return text(s) })
}

// flat reports whether a type has no references, other than in strings and times.
func flat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return false
	case reflect.Array:
		return flat(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if t.PkgPath() != "time" && !flat(f.Type) {
				return false
			}
		}
	}
	return true
}

const (
	smallSize = 256
	manyItems = 32
	longText  = 4096
)

// later builds a summer when it is first needed, since a type may refer to itself.
func later(t reflect.Type, own bool) func() summer {
	return sync.OnceValue(func() summer { return summerOf(t, own) })
}

func pointerSummer(t reflect.Type, own bool) summer {
	target, small := later(t.Elem(), own), flat(t.Elem()) && t.Elem().Size() <= smallSize
	length := int(t.Elem().Size() / 64) // as if it were a list of 64-byte items
	return func(w *walk, p unsafe.Pointer) uint64 {
		to := *(*unsafe.Pointer)(p)
		if to == nil {
			return 0
		}
		return mix(1 + w.follow(reference{place: place{t, own}, to: to, length: length}, small, func() uint64 { return target()(w, to) }))
	}
}

func sliceSummer(t reflect.Type) summer {
	if t.Elem().Kind() == reflect.Uint8 {
		return func(w *walk, p unsafe.Pointer) uint64 {
			bytes := *(*[]byte)(p)
			return w.text(unsafe.String(unsafe.SliceData(bytes), len(bytes)))
		}
	}
	element, size, isFlat := later(t.Elem(), true), t.Elem().Size(), flat(t.Elem())
	return func(w *walk, p unsafe.Pointer) uint64 {
		slice := reflect.NewAt(t, p).Elem()
		first, n := slice.UnsafePointer(), slice.Len()
		if n == 0 {
			return 0
		}
		small := isFlat && uintptr(n)*size <= smallSize
		return chain(uint64(n), w.follow(reference{place: place{t: t}, to: first, length: n}, small, func() uint64 {
			return sequence(w, element(), first, size, n)
		}))
	}
}

func mapSummer(t reflect.Type) summer {
	keySum, valueSum := later(t.Key(), false), later(t.Elem(), false)
	return func(w *walk, p unsafe.Pointer) uint64 {
		m := reflect.NewAt(t, p).Elem()
		if m.Len() == 0 {
			return 0
		}
		return w.follow(reference{place: place{t: t}, to: m.UnsafePointer(), length: m.Len()}, false, func() (sum uint64) {
			key, value := reflect.New(t.Key()), reflect.New(t.Elem())
			for entries := m.MapRange(); entries.Next(); {
				key.Elem().SetIterKey(entries)
				value.Elem().SetIterValue(entries)
				sum += chain(mix(keySum()(w, key.UnsafePointer())+1), valueSum()(w, value.UnsafePointer()))
			}
			return sum
		})
	}
}

func interfaceSummer(t reflect.Type, own bool) summer {
	return func(w *walk, p unsafe.Pointer) uint64 {
		value := reflect.NewAt(t, p).Elem().Elem()
		if !value.IsValid() {
			return 0
		}
		copied := reflect.New(value.Type())
		copied.Elem().Set(value)
		return chain(text(value.Type().String()), summerOf(value.Type(), own)(w, copied.UnsafePointer()))
	}
}
