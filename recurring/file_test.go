package recurring

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := []Task{{
		Key: "nightly_report", Kind: "reports.build", Queue: "reports",
		Args:     json.RawMessage(`{"company":"Café Zoë","since":"2025-01-31","pages":12}`),
		Schedule: "every weekday at 9:30am", TimeZone: "Europe/Paris", NoOverlap: true, origin: "f.yml:2",
	}, {
		Key: "usage", Kind: "billing.meter", Schedule: "*/5 * * * *", Missed: RunAll, MaxMissed: 288, origin: "f.yml:13",
	}}
	data, err := os.ReadFile("testdata/recurring.yml")
	if err != nil {
		t.Fatal(err)
	}
	clean := strings.ReplaceAll(string(data), "\r", "")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"Notepad":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"trailing ---": clean + "---\n",
	} {
		if got, err := Parse("f.yml", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestArgumentsKeepTheirValues(t *testing.T) {
	tasks, err := Parse("f.yml", []byte(`
a: &base
  kind: k
  schedule: every hour
b:
  <<: *base
  kind: other
  args: {id: 9007199254740993, big: 123456789012345678901234567890, zip: "01234", country: no, 7: [0x10, 1.50, true, ~]}
`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"id":9007199254740993,"big":123456789012345678901234567890,"zip":"01234","country":"no","7":[16,1.50,true,null]}`
	if b := tasks[1]; b.Kind != "other" || b.Schedule != "every hour" || string(b.Args.(json.RawMessage)) != want {
		t.Errorf("got %s, %s, %s", b.Kind, b.Schedule, b.Args)
	}
}

func TestBadFilesNameTheLineAndCause(t *testing.T) {
	const good = "a:\n  kind: k\n  schedule: every hour\n"
	bomb := good + "  args:\n    l0: &l0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 9 {
		bomb += fmt.Sprintf("    l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d,", i), 9))
	}
	for _, c := range []struct{ text, place, cause string }{
		{"a:\n  kind: k\n  schedule: every blue moon\n", "f.yml:3:", `"blue moon"`},
		{"a:\n  kind: k\n  schedule: 0 0 30 2 *\n", "f.yml:3:", "never comes"},
		{"a:\n  kind: k\n  schedule: */5 * * * *\n", "f.yml:3:", "needs quotes"},
		{"a:\n  kind: k\n  schedule: @daily\n", "f.yml:3:", "needs quotes"},
		{"a:\n\tkind: k\n", "f.yml:2:", "not tabs"},
		{"a:\n  kind:\u00a0k\n  schedule: every hour\n", "f.yml:2:", "no-break space"},
		{"a:\n  schedule: every hour\n", "f.yml:1:", "kind is missing"},
		{"a:\n  kind: k\n", "f.yml:1:", "schedule is missing"},
		{"a: every hour\n", "f.yml:1:", "indented below"},
		{"- key: a\n", "f.yml:1:", "each task's key"},
		{"# nothing\n", "f.yml:", "write {}"},
		{good + "  time_zone: Paris\n", "f.yml:4:", `unknown time zone "Paris"`},
		{good + "  timezone: UTC\n", "f.yml:4:", `unknown field "timezone"`},
		{good + good, "f.yml:4:", `duplicate key "a": it is first on line 1`},
		{good + "  kind: j\n", "f.yml:4:", `duplicate key "kind"`},
		{good + "  missed: some\n", "f.yml:4:", "latest, all or none"},
		{good + "  max_missed: 5\n", "f.yml:4:", "no effect"},
		{good + "  missed: all\n  max_missed: 0\n", "f.yml:5:", "from 1 to 1000"},
		{good + "  missed: all\n  max_missed: 2.5\n", "f.yml:5:", "whole number"},
		{good + "  missed: all\n  no_overlap: true\n", "f.yml:5:", "LimitPer"},
		{good + "  no_overlap: maybe\n", "f.yml:4:", "true or false"},
		{good + "  queue: [a]\n", "f.yml:4:", "must be text"},
		{good + "  args: {zip: 01234}\n", "f.yml:4:", "leading zero"},
		{good + "  args: {n: .inf}\n", "f.yml:4:", "no JSON form"},
		{good + "  args: &x [*x]\n", "f.yml:4:", "nested"},
		{good + "b: &b {<<: *b}\n", "f.yml:4:", "nested"},
		{good + "  queue: a: b\n", "f.yml:4:", "invalid YAML"},
		{good + "---\n" + good, "f.yml:4:", "second YAML document"},
		{good + "b:\n  kind: k\nc:\n  kind: k\n", "f.yml:4:", "f.yml:6:"},
		{bomb, "f.yml:", "aliases expand"},
	} {
		tasks, err := Parse("f.yml", []byte(c.text))
		if tasks != nil || err == nil || !strings.HasPrefix(err.Error(), c.place) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.80q: got %v, want %s and %s", c.text, err, c.place, c.cause)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add("a: &a\n  kind: k\n  schedule: every hour\n  args: {x: [1, two, 2025-01-01]}\nb:\n  <<: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		tasks, err := Parse("f.yml", []byte(text))
		if err != nil && !strings.HasPrefix(err.Error(), "f.yml:") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		for _, task := range tasks {
			if args, ok := task.Args.(json.RawMessage); ok && !json.Valid(args) {
				t.Fatalf("args are not JSON: %s", args)
			}
		}
	})
}
