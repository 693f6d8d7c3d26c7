package codec

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
)

type outlined struct {
	Yes     bool            `json:"yes"`
	Small   int8            `json:"small,omitzero"`
	Quoted  uint            `json:"quoted,string,omitzero"`
	When    time.Time       `json:"when,omitzero"`
	Bytes   []byte          `json:"bytes,omitzero"`
	Columns map[string]int  `json:"columns,omitzero"`
	Raw     json.RawMessage `json:"raw,omitzero"`
	At      [2]int          `json:"at,omitzero"`
	Next    *outlined       `json:"next"`
	Lines   []outlined      `json:"lines,omitzero"`
}

// storedOutline is that of outlined, as a program without the type reads it.
func storedOutline() (outline Outline) {
	must.Do(json.Unmarshal(EncodeOwn(must.Get(NewArgs[outlined]()).Outline()), &outline))
	return outline
}

var outlineCases = map[string]string{
	`{"yes":true}`: "",
	`{"yes":true,"small":-128,"quoted":"7","when":"2027-01-02T03:04:05Z","bytes":"AQ==","raw":[1],"next":null}`: "",
	`{"yes":true,"columns":{"a":1},"next":{"yes":false},"lines":[{"yes":true}]}`:                                "",

	`null`:                                   "a null",
	`[]`:                                     "a list",
	`{"yes":true,"at":[5]}`:                  `"at": it holds a list of 1`,
	`{"Yes":true}`:                           "no such field",
	`{"yes":true,"small":128}`:               `"small": it holds a number`,
	`{"yes":true,"small":1.5}`:               `"small": it holds a number`,
	`{"yes":true,"quoted":7}`:                `"quoted": it holds a number`,
	`{"yes":true,"when":"tomorrow"}`:         `"when": it holds text`,
	`{"yes":true,"columns":{"secret":null}}`: `"columns": it holds a null`,
	`{"yes":true,"next":{"lines":[{}]}}`:     `"next.lines.yes": it is missing`,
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
		if err := args.Decode(string(canonical), new(outlined)); err != nil {
			t.Errorf("%s: %v", canonical, err)
		}
	})
}
