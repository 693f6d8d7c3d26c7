package codec

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
)

type outlined struct {
	Yes     bool             `json:"yes"`
	Small   int8             `json:"small,omitzero"`
	Quoted  uint             `json:"quoted,string,omitzero"`
	When    time.Time        `json:"when,omitzero"`
	Bytes   []byte           `json:"bytes,omitzero"`
	Columns map[string]int   `json:"columns,omitzero"`
	Raw     json.RawMessage  `json:"raw,omitzero"`
	At      [2]int           `json:"at,omitzero"`
	Next    *outlined        `json:"next"`
	Lines   []outlined       `json:"lines,omitzero"`
	ByID    map[uint8]string `json:"by_id,omitzero"`
	Host    netip.Addr       `json:"host,omitzero"`
	Ratio   float64          `json:"ratio,omitzero"`
}

// storedOutline is that of outlined, as a program without the type reads it.
func storedOutline() (outline Outline) {
	must.Do(json.Unmarshal(EncodeOwn(must.Get(NewArgs[outlined]()).Outline()), &outline))
	return outline
}

var outlineCases = map[string]string{
	`{"yes":true}`: "",
	`{"yes":true,"small":null,"quoted":null,"when":null,"at":null}`: "",
	`{"yes":null}`: `"yes": it holds a null`,
	`{"yes":true,"small":-128,"quoted":"7","when":"2027-01-02T03:04:05Z","bytes":"AQ==","raw":[1],"next":null}`: "",
	`{"yes":true,"columns":{"a":1},"next":{"yes":false},"lines":[{"yes":true}]}`:                                "",

	`{"yes":true,"yes":false}`:                  `"yes": it is given twice`,
	`{"yes":true,"columns":{"a":1,"\u0061":2}}`: `"columns": it has one key twice`,
	`{"yes":true,"raw":{"a":1,"a":2}}`:          `"raw": it has one key twice`,
	`{"yes":true,"by_id":{"1":"\ud800"}}`:       `"by_id": it has one key twice, or text that is not Unicode`,
	`{"yes":true,"by_id":{"256":""}}`:           `"by_id": it has a key that cannot be read as uint8`,
	`{"yes":true,"by_id":{"01":""}}`:            `"by_id": it has a key that`,
	`{"yes":true,"host":7}`:                     `"host": it holds a number that cannot be read as text`,
	`{"yes":true,"ratio":9007199254740993}`:     `"ratio": it holds an integer that a float64 would round`,
	`null`:                                      "a null",
	`[]`:                                        "a list",
	`{"yes":true,"at":[5]}`:                     `"at": it holds a list of 1`,
	`{"Yes":true}`:                              "no such field",
	`{"yes":true,"small":128}`:                  `"small": it holds a number`,
	`{"yes":true,"small":1.5}`:                  `"small": it holds a number`,
	`{"yes":true,"quoted":7}`:                   `"quoted": it holds a number`,
	`{"yes":true,"when":"tomorrow"}`:            `"when": it holds text`,
	`{"yes":true,"columns":{"secret":null}}`:    `"columns": it holds a null`,
	`{"yes":true,"next":{"lines":[{}]}}`:        `"next.lines.yes": it is missing`,
}

func TestAnOutlineJudgesJSONWithoutItsType(t *testing.T) {
	outline := storedOutline()
	for text, want := range outlineCases {
		err := outline.Check(text)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func missingFrom(outline Outline, text string) (fields []string) {
	for _, p := range outline.Problems(text, nil) {
		if p.Missing() {
			fields = append(fields, p.Field())
		}
	}
	return fields
}

func TestAnOutlineNamesEachFieldAtFaultOnceAndPassesRetiredOnes(t *testing.T) {
	var fields []string
	for _, p := range storedOutline().Problems(`{"small":"a","old":1,"lines":[{"old":1},{"gone":1}]}`, []string{"old", "lines.gone"}) {
		fields = append(fields, p.Field())
	}
	if want := []string{"small", "lines.old", "lines.yes", "yes"}; !slices.Equal(fields, want) {
		t.Errorf("got %q, want %q", fields, want)
	}
}

func TestAnOutlinesExampleCanBeSentAsItIs(t *testing.T) {
	outline := storedOutline()
	example := string(outline.Example())
	must.OK(t, outline.Check(example))
	must.OK(t, must.Get(NewArgs[outlined]()).Decode(example, new(outlined)))
}

func FuzzWhatAnOutlinePassesItsTypeCanRead(f *testing.F) {
	for text := range outlineCases {
		f.Add(text)
	}
	outline, args := storedOutline(), must.Get(NewArgs[outlined]())
	f.Fuzz(func(t *testing.T, text string) {
		canonical, err := Canonical(json.RawMessage(text))
		if err != nil || outline.Check(string(canonical)) != nil {
			return
		}
		err = args.Decode(string(canonical), new(outlined))
		if err != nil && !strings.Contains(err.Error(), `host"`) { // only its type knows which texts are addresses
			t.Errorf("%s: %v", canonical, err)
		}
	})
}
