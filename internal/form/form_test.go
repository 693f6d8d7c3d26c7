package form

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/testkit/must"
)

type login struct {
	User     string `json:"user"`
	Password string `json:"password,omitzero"`
}

type optional struct {
	Text     string         `json:"text,omitzero"`
	Note     *string        `json:"note"`
	Big      int64          `json:"big,omitzero"`
	Small    uint8          `json:"small,omitzero"`
	Quoted   int            `json:"quoted,string,omitzero"`
	Ratio    float64        `json:"ratio,omitzero"`
	Yes      *bool          `json:"yes"`
	At       time.Time      `json:"at,omitzero"`
	For      time.Duration  `json:"for,omitzero"`
	IDs      []int64        `json:"ids,omitzero"`
	Names    []string       `json:"names,omitzero"`
	Host     *netip.Addr    `json:"host"`
	Counts   map[string]int `json:"counts,omitzero"`
	Next     *optional      `json:"next"`
	Logins   []login        `json:"logins,omitzero"`
	Password string         `json:"password,omitzero"`
}

// submit fills in the form of a type and checks the JSON, as the dashboard does.
func submit[A any](sent url.Values, secret ...string) (*Form, string) {
	outline := must.Get(codec.NewArgs[A]()).Outline()
	f := New(outline, secret)
	text := string(f.Fill(sent))
	if others := f.Blame(outline.Problems(text, nil)); others != nil {
		panic(others)
	}
	return f, text
}

var typings = []struct{ field, typed, value, problem string }{
	{"text", " a,b ", `" a,b "`, ""},
	{"text", "\xff", "", "UTF-8"},
	{"big", " 9223372036854775807 ", "9223372036854775807", ""},
	{"big", "9223372036854775808", "", "int64"},
	{"big", "1,000", "", "whole number"},
	{"big", "1e3", "", "whole number"},
	{"big", "010", "", "leading zeros"},
	{"big", " ", "", "whole number"},
	{"big", `1,"small":2`, "", "whole number"},
	{"small", "-1", "", "uint8"},
	{"quoted", "7", `"7"`, ""},
	{"ratio", "1250.5", "1250.5", ""},
	{"ratio", "1,5", "", "point for decimals"},
	{"ratio", "1e999", "", "float64"},
	{"ratio", "9007199254740993", "", "round"},
	{"yes", "false", "false", ""},
	{"yes", "on", "", "true or false"},
	{"at", "2027-03-01 09:30+01:00", `"2027-03-01T09:30:00+01:00"`, ""},
	{"at", "2027-03-01T09:30:15.25Z", `"2027-03-01T09:30:15.25Z"`, ""},
	{"at", "2027-03-01 09:30", "", "offset"},
	{"at", "2027-03-01", "", "offset"},
	{"at", "2027-02-30 09:30Z", "", "no such date"},
	{"for", "1h30m", "5400000000000", ""},
	{"for", "90", "", "units"},
	{"for", "2d", "", "units"},
	{"ids", "1\r\n9007199254740993\r\n", "[1,9007199254740993]", ""},
	{"ids", "1, 2", "", "line 1: it must be a whole number"},
	{"names", "a, b\r\nc", `["a, b","c"]`, ""},
	{"names", "a\r\n\r\nb", "", "line 2 is blank"},
	{"host", "192.0.2.1", `"192.0.2.1"`, ""},
	{"counts", `{ "a": 1 }`, `{"a":1}`, ""},
	{"counts", `{"a":1,"a":2}`, "", "twice"},
	{"counts", `{},"big":1`, "", "not JSON"},
	{"next", `{"next":{"small":256}}`, "", `field "next.small"`},
}

func TestWhatIsTypedArrivesExactlyOrIsRefusedAtItsInput(t *testing.T) {
	for _, c := range typings {
		f, text := submit[optional](url.Values{"args/" + c.field: {c.typed}})
		in := f.FirstAtFault()
		if c.problem == "" && (in != nil || text != `{"`+c.field+`":`+c.value+`}`) {
			t.Errorf("%s = %q: got %s, %+v", c.field, c.typed, text, in)
		}
		if c.problem != "" && (in == nil || in.Label != c.field || in.Text != c.typed || !strings.Contains(in.Problem, c.problem)) {
			t.Errorf("%s = %q: got %+v, want %q", c.field, c.typed, in, c.problem)
		}
	}
}

func TestBlankIsAbsentAndEmptyMustBeSaid(t *testing.T) {
	if _, text := submit[optional](url.Values{"args/note": {""}, "args/yes": {""}}); text != `{}` {
		t.Errorf("left blank: %s", text)
	}
	if _, text := submit[optional](url.Values{"empty/args/note": {"on"}, "empty/args/ids": {"on"}}); text != `{"note":"","ids":[]}` {
		t.Errorf("ticked: %s", text)
	}
	if f, _ := submit[optional](url.Values{"empty/args/note": {"on"}, "args/note": {"a"}}); f.FirstAtFault() == nil {
		t.Error("a value that is also ticked as empty was taken")
	}
}

func TestRequiredStructsAreSpelledOutAndEachBlankInputIsAtFault(t *testing.T) {
	type nested struct {
		Login  login `json:"login"`
		Dotted int   `json:"login/user"`
		DryRun bool  `json:"dry_run"`
	}
	f, _ := submit[nested](nil)
	for _, in := range f.Inputs {
		if strings.Contains(in.Problem, "required") != (in.Label != "login.password") {
			t.Errorf("%+v", in)
		}
	}
	_, text := submit[nested](url.Values{"empty/args/login/user": {"on"}, "args/login%2Fuser": {"0"}, "args/dry_run": {"false"}})
	if text != `{"login":{"user":""},"login/user":0,"dry_run":false}` {
		t.Errorf("got %s", text)
	}
}

func TestArgumentsThatAreNoStructHaveOneInput(t *testing.T) {
	if _, text := submit[[]int](url.Values{"args": {"1\n2"}}); text != "[1,2]" {
		t.Errorf("a list: %s", text)
	}
	if f, text := submit[struct{}](nil); text != "{}" || f.Inputs != nil {
		t.Errorf("no arguments: %s, %v", text, f.Inputs)
	}
}

func TestAFormKeepsNoSecretAtAnyDepth(t *testing.T) {
	f, text := submit[optional](url.Values{"args/password": {"hunter2"}, "args/logins": {`[{"hunter3":1,"password":"hunter4"}]`}, "args/text": {"kept"}}, "password")
	kept := string(must.Get(json.Marshal(f.Inputs)))
	if strings.Contains(kept, "hunter") || strings.Count(kept, `"Retype":true`) != 2 || !strings.Contains(kept, "kept") || !strings.Contains(text, "hunter2") {
		t.Errorf("the form has %s, and made %s", kept, text)
	}
}

func FuzzAnInputSetsItsOwnFieldToWhatTheHandlerCanRead(f *testing.F) {
	for _, c := range typings {
		f.Add(c.field, c.typed)
	}
	args := must.Get(codec.NewArgs[optional]())
	f.Fuzz(func(t *testing.T, field, typed string) {
		form, text := submit[optional](url.Values{"args/" + field: {typed}})
		if form.FirstAtFault() != nil || strings.Contains(text, `"host"`) { // only its type knows which texts are addresses
			return
		}
		var fields map[string]json.RawMessage
		must.OK(t, json.Unmarshal([]byte(text), &fields))
		delete(fields, field)
		if err := args.Decode(text, new(optional)); err != nil || len(fields) > 0 {
			t.Errorf("%s = %q made %s: %v", field, typed, text, err)
		}
	})
}
