package codec

import (
	"encoding/json"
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
	Ratio   float32
	On      *bool
	Bytes   []byte
	Pair    [2]int
	List    []everything
	ByID    map[int]string
	Any     any
	Raw     json.RawMessage
	Number  json.Number
	At      time.Time
	Addr    netip.Addr
	Ignored int `json:"-"`
}

// FuzzUnmarshal checks that Unmarshal accepts what encoding/json does, with the same result.
func FuzzUnmarshal(f *testing.F) {
	for _, seed := range []string{
		`{"name":"a\u00e9\ud83d\ude00\n","Small":-128,"Count":18446744073709551615,"quoted":"7","Ratio":1.5e3,"On":true,"Inner":1}`,
		`{"Bytes":"aGk=","Pair":[1,2,3],"List":[{"name":"a"},{},null],"ByID":{"1":"a"},"Any":{"a":[1,"b",null]},"Ignored":1}`,
		`{"Raw":{ "a" : 1 },"Number":1e400,"At":"2026-03-04T05:06:07+01:00","Addr":"192.0.2.1"}`,
		`{"NAME":"a","name":"b","n\u0061me":"c"}`, `{"ſmall":1}`, `{"name":"\ud800"}`, "{\"name\":\"\xff\"}", "{\"name\":\"\t\"}",
		`{"Small":128}`, `{"Small":1.0}`, `{"Small":01}`, `{"Count":-1}`, `{"Count":18446744073709551616}`, `{"Ratio":1e39}`,
		`{"name":1}`, `{"On":null,"List":[]}`, `{"unknown":[1,}`, `{"unknown":tru}`, `{"name":"a",}`, `{} x`, "{}\x00", `null`, ``,
		`{"List":[{"Small":1}],"List":[{"Count":2}]}`, `{"Any":` + strings.Repeat("[", 10_001),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got, want everything
		gotErr, wantErr := Unmarshal(text, &got), json.Unmarshal([]byte(text), &want)
		if (gotErr == nil) != (wantErr == nil) || wantErr == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%.200q\n got %+v, %v\nwant %+v, %v", text, got, gotErr, want, wantErr)
		}
	})
}
