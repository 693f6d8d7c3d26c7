package codec

import (
	"bytes"
	"encoding/json"
	"reflect"
	"time"
	"unsafe"
)

// same reports whether two values of one type mean the same. It differs from reflect.DeepEqual in that it
// asks a type that has an Equal or Cmp method, and takes an empty slice or map for a nil one.
func same(a, b reflect.Value) bool { return comparison{}.same(a, b) }

// A comparison holds the pairs of pointers that it has followed, so that it ends.
type comparison map[[2]unsafe.Pointer]bool

func (c comparison) same(a, b reflect.Value) bool {
	if a.Comparable() && a.Equal(b) {
		return true
	}
	a, b = addressable(a), addressable(b)
	if equal, known := askType(a, b); known {
		return equal
	}
	switch a.Kind() {
	case reflect.Pointer:
		pair := [2]unsafe.Pointer{a.UnsafePointer(), b.UnsafePointer()}
		if c[pair] {
			return true
		}
		c[pair] = true
		return !a.IsNil() && !b.IsNil() && c.same(a.Elem(), b.Elem())
	case reflect.Interface:
		return !a.IsNil() && !b.IsNil() && a.Elem().Type() == b.Elem().Type() && c.same(a.Elem(), b.Elem())
	case reflect.Struct:
		return c.sameFields(a, b)
	case reflect.Map:
		return a.Len() == b.Len() && c.sameEntries(a, b)
	case reflect.Slice, reflect.Array:
		return a.Len() == b.Len() && c.sameElements(a, b)
	case reflect.Func:
		return a.IsNil() == b.IsNil()
	}
	return false
}

func (c comparison) sameFields(a, b reflect.Value) bool {
	for f := range a.Type().Fields() {
		if holdsData(f) && !c.same(exposed(a.FieldByIndex(f.Index)), exposed(b.FieldByIndex(f.Index))) {
			return false
		}
	}
	return true
}

func (c comparison) sameEntries(a, b reflect.Value) bool {
	for key, value := range a.Seq2() {
		other := b.MapIndex(key)
		if !other.IsValid() || !c.same(value, other) {
			return false
		}
	}
	return true
}

func (c comparison) sameElements(a, b reflect.Value) bool {
	for i := range a.Len() {
		if !c.same(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

// askType compares values of a type that has several forms for one meaning.
func askType(a, b reflect.Value) (equal, known bool) {
	switch t := a.Type(); {
	case t == rawType:
		first, _ := json.Marshal(a.Interface())
		second, _ := json.Marshal(b.Interface())
		return bytes.Equal(first, second), true
	case t.Kind() == reflect.Struct && t.ConvertibleTo(timeType):
		return a.Convert(timeType).Interface().(time.Time).Equal(b.Convert(timeType).Interface().(time.Time)), true
	}
	if answer := call(a.Addr().MethodByName("Equal"), b); answer.Kind() == reflect.Bool {
		return answer.Bool(), true
	}
	if answer := call(a.Addr().MethodByName("Cmp"), b); answer.Kind() == reflect.Int {
		return answer.Int() == 0, true
	}
	return false, false
}

// call returns the one result of a method that takes v or its address. For any other it returns no value.
func call(method, v reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 1 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	for _, argument := range []reflect.Value{v, v.Addr()} {
		if method.Type().In(0) == argument.Type() {
			return method.Call([]reflect.Value{argument})[0]
		}
	}
	return reflect.Value{}
}

func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// exposed lets the methods of an unexported field be called.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
