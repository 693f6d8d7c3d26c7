package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type Embedded struct{ Inner int }

type everything struct {
	*Embedded
	Name    string `json:"name"`
	Small   int8
	Count   uint64
	Quoted  int `json:"quoted,string"`
	Ratio   float64
	On      *bool
	Bytes   []byte
	Pair    [2]int
	List    []everything
	ByID    map[int]string
	Any     any
	Raw     json.RawMessage
	At      time.Time
	Addr    netip.Addr
	Wait    time.Duration
	Hash    [2]byte
	Seen    map[netip.Addr]bool
	Level   slog.Level
	Big     *big.Int
	Next    *everything
	Ignored int `json:"-"`
}

var seeds = append([]string{
	`{"name":"a\u00e9\ud83d\ude00\n","Small":-128,"Count":18446744073709551615,"quoted":"7","Ratio":1.5e3,"On":true,"Inner":1}`,
	`{"Bytes":"aGk=","Pair":[1,2,3],"List":[{"name":"a"},{},null],"ByID":{"1":"a"},"Any":{"a":[1,"b",null]},"Ignored":1}`,
	`{"Raw":{ "a" : 1 },"Number":1e400,"At":"2026-03-04T05:06:07+01:00","Addr":"192.0.2.1"}`,
	`{"NAME":"a","name":"b","n\u0061me":"c"}`, `{"ſmall":1}`, `{"name":"\ud800"}`, "{\"name\":\"\xff\"}", "{\"name\":\"\t\"}",
	`{"Small":128}`, `{"Small":1.0}`, `{"Small":01}`, `{"Count":-1}`, `{"Count":18446744073709551616}`, `{"Ratio":1e309}`,
	`{"name":1}`, `{"On":null,"List":[]}`, `{"unknown":[1,}`, `{"unknown":tru}`, `{"name":"a",}`, `{} x`, "{}\x00", `null`, ``,
	`{"List":[{"Small":1}],"List":[{"Count":2}]}`, `{"Any":` + strings.Repeat("[", 10_001),
},
	`{"Ratio":7.038531e-26}`, `{"Ratio":3.4028235e+38}`, `{"ByID":{"1":"a","01":"b"}}`, `{"Any":{"a":1,"a":2}}`, `{"Pair":[1,2,0]}`, `{"Number":""}`, `{"Any":9007199254740993}`,
	`{"Wait":5,"Hash":[1,2],"Seen":{"192.0.2.1":true},"Level":"WARN","Big":12345678901234567890123,"Next":{"Next":null}}`,
)

// narrow has the types that go-json misreads.
type narrow struct {
	Ratio  float32
	Number json.Number
	List   []everything
}

// FuzzUnmarshal checks that Unmarshal accepts what encoding/json does, with the same result.
func FuzzUnmarshal(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		unmarshalsAlike[everything](t, text)
		unmarshalsAlike[narrow](t, text)
	})
}

func unmarshalsAlike[T any](t *testing.T, text string) {
	var got, want T
	gotErr, wantErr := Unmarshal(text, &got), json.Unmarshal([]byte(text), &want)
	if (gotErr == nil) != (wantErr == nil) || wantErr == nil && !reflect.DeepEqual(got, want) {
		t.Errorf("%.200q\n got %+v, %v\nwant %+v, %v", text, got, gotErr, want, wantErr)
	}
}

// FuzzDecode checks that whatever the fast path accepts, the slow one and encoding/json read the same, and
// that Decode accepts whatever Encode writes.
func FuzzDecode(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var compact bytes.Buffer
		if json.Compact(&compact, []byte(text)) == nil {
			text = compact.String() // the slow path does not keep the spaces in a json.RawMessage
		}
		decodesAlike[everything](t, text)
		decodesAlike[narrow](t, text)
		decodesAlike[any](t, text)
	})
}

func decodesAlike[A any](t *testing.T, text string) {
	args := mustArgs[A](t)
	var got, slow, want A
	gotErr, slowErr := args.Decode(text, &got), args.shape.decode(text, nil, &slow)
	if (gotErr == nil) != (slowErr == nil) || gotErr == nil && !reflect.DeepEqual(got, slow) {
		t.Fatalf("%.200q\n got %+v, %v\nslow %+v, %v", text, got, gotErr, slow, slowErr)
	}
	if json.Unmarshal([]byte(text), &want) != nil {
		if args.fast && decodeExactly(text, new(A)) {
			t.Fatalf("%.200q: the fast path accepts what encoding/json does not", text)
		}
		return
	}
	if decodeExactly(text, new(A)) && !hasLongNumber(text) && !reflect.DeepEqual(got, want) {
		t.Fatalf("%.200q\n got %+v, %v\nwant %+v", text, got, gotErr, want)
	}
	if encoded, err := args.Encode(&want); err == nil {
		if err := args.Decode(string(encoded), &got); err != nil {
			t.Fatalf("%.200q: %v", encoded, err)
		}
	}
}

func TestFloat32sComeBackExactly(t *testing.T) {
	type share float32
	args := mustArgs[map[string][]share](t)
	for _, one := range []share{math.MaxFloat32, -math.MaxFloat32, 7.038531e-26, math.SmallestNonzeroFloat32} {
		sent := map[string][]share{"a": {one}}
		text, err := args.Encode(&sent)
		var decoded, unmarshalled map[string][]share
		err = errors.Join(err, args.Decode(string(text), &decoded), Unmarshal(string(text), &unmarshalled))
		if err != nil || !reflect.DeepEqual(decoded, sent) || !reflect.DeepEqual(unmarshalled, sent) {
			t.Errorf("%s came back as %v and %v: %v", text, decoded, unmarshalled, err)
		}
	}
}
