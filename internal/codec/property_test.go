package codec

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"testing"
	"time"

	gojson "github.com/goccy/go-json"
)

// samples are values of the types that random ones are built from. Some would not arrive.
var samples = [][]any{
	{false, true},
	{0, -1, math.MaxInt, math.MinInt},
	{uint8(0), uint8(255)},
	{uint64(0), uint64(math.MaxUint64)},
	{float32(0), float32(math.MaxFloat32), float32(7.038531e-26)},
	{0.0, 0.1, math.MaxFloat64, 5e-324, math.NaN()},
	{"", "1", "null", "<é\u2028\x00\"\\\ufffd", "\xff"},
	{time.Time{}, time.Unix(1e9, 1).UTC(), time.Unix(1e9, 0).In(time.FixedZone("", 61))},
	{time.Duration(0), time.Hour},
	{slog.LevelInfo, slog.LevelError + 1},
	{netip.Addr{}, netip.MustParseAddr("2001:db8::1")},
	{*big.NewInt(1), *big.NewInt(-5)},
	{masked{"***"}, masked{"a"}},
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomType(r *rand.Rand, depth int) reflect.Type {
	if depth == 0 {
		return reflect.TypeOf(pick(r, samples...)[0])
	}
	inner := randomType(r, r.IntN(depth))
	switch r.IntN(10) {
	case 0:
		return reflect.PointerTo(inner)
	case 1:
		return reflect.SliceOf(inner)
	case 2:
		return reflect.ArrayOf(2, inner)
	case 3:
		return reflect.MapOf(reflect.TypeOf(pick[any](r, "", 0, netip.Addr{})), inner)
	case 4:
		return reflect.TypeFor[any]()
	}
	fields := make([]reflect.StructField, 1+r.IntN(4))
	for i := range fields {
		tag := pick(r, "", "", "", "a", "A", "b.c") + pick(r, "", "", ",omitempty", ",omitzero", ",string")
		fields[i] = reflect.StructField{
			Name: fmt.Sprint("F", i), Type: randomType(r, r.IntN(depth)), Tag: reflect.StructTag(`json:"` + tag + `"`),
		}
	}
	return reflect.StructOf(fields)
}

// randomValue makes no empty slice or map, so that reflect.DeepEqual can judge what comes back.
func randomValue(r *rand.Rand, t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	for _, values := range samples {
		if reflect.TypeOf(values[0]) == t {
			return reflect.ValueOf(pick(r, values...))
		}
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			field.Set(randomValue(r, field.Type()))
		}
	case kind == reflect.Array:
		v.Index(0).Set(randomValue(r, t.Elem()))
		v.Index(1).Set(randomValue(r, t.Elem()))
	case r.IntN(4) == 0:
	case kind == reflect.Pointer:
		v.Set(addressable(randomValue(r, t.Elem())).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, randomValue(r, t.Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(randomValue(r, t.Key()), randomValue(r, t.Elem()))
	default:
		v.Set(randomValue(r, reflect.TypeOf(pick[any](r, false, 0, 0.0, "", []any{}, map[string]any{}))))
	}
	return v
}

func TestRandomArgumentsAreRefusedOnlyIfTheyWouldChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var arrived, refused int
	for range 1000 {
		typ := randomType(r, 4)
		found := examine(typ)
		if found.err != nil {
			continue
		}
		for range 5 {
			sent := addressable(randomValue(r, typ)).Addr().Interface()
			comesBack := func(read func(into any) bool) bool {
				back := reflect.New(typ).Interface()
				return read(back) && reflect.DeepEqual(back, sent)
			}
			plain, _ := json.Marshal(sent)
			survives := comesBack(func(into any) bool { return json.Unmarshal(plain, into) == nil })
			text, err := found.root.encode(sent)
			switch {
			case survives != (err == nil):
				t.Fatalf("%v: it survives as %s: %v, and the error is %v", typ, plain, survives, err)
			case err != nil:
				refused++
			case !comesBack(func(into any) bool { return found.root.decode(string(text), nil, into) == nil }):
				t.Fatalf("%v: the slow path changes %s", typ, text)
			case found.fast && decodeExactly(string(text), reflect.New(typ).Interface()) &&
				!comesBack(func(into any) bool { return decodeExactly(string(text), into) }):
				t.Fatalf("%v: the fast path changes %s", typ, text)
			case found.fast && !comesBack(func(into any) bool { return gojson.Unmarshal(text, into) == nil }):
				t.Fatalf("%v: go-json changes %s", typ, text)
			default:
				arrived++
			}
		}
	}
	if arrived < 1000 || refused < 500 {
		t.Errorf("%d arrived and %d were refused: the generator tries too little", arrived, refused)
	}
}
