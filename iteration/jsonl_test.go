package iteration_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestJSONLinesResumesAtEveryLineAndReportsBadOnes(t *testing.T) {
	const text = "\uFEFF{\"id\":1,\"name\":\"Zoë\"}\r\n \n{\"id\":\n{\"id\":\"x\"}\rnull\n{\"name\":\"Jos\xe9\"}\n{\"id\":2}"
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	must.OK(t, err)
	must.OK(t, w.Close())

	for _, content := range []string{text, packed.String()} {
		env := testutil.New(t)
		var got []hire
		lines := iteration.JSONLines[hire](uploaded(t, content), "staff")
		env.EveryBoundary(func() { got = nil }, handle(env, importInto(&got, lines)), func(id string) {
			env.Expect(id, worker.Completed, 2, 4)
			wantReport(t, env, id, "3  malformed", "4 ID invalid", "5  required", "6  encoding")
			if !slices.Equal(got, []hire{{ID: 1, Name: "Zoë"}, {ID: 2}}) {
				t.Errorf("imported %v", got)
			}
		})
	}
}

func TestJSONLinesRefusesWhatIsNotOneValueALine(t *testing.T) {
	for _, c := range []struct {
		content string
		option  iteration.FileOption
		want    string
	}{
		{`[{"id":1},{"id":2}]`, iteration.Encoding(""), "not JSON Lines"},
		{"{\n  \"id\": 1\n}\n", iteration.Encoding(""), "not JSON Lines"},
		{"{\"id\":1}\r\n{\"id\":10}\n", iteration.MaxRecordSize(8), "line 2 is longer than 8 bytes"},
		{strings.Repeat("x", 2<<20), iteration.Encoding(""), "MaxRecordSize"},
		{"{}", iteration.NoHeader(), "only the options"},
	} {
		env := testutil.New(t)
		id := submit(t, env, importInto(new([]hire), iteration.JSONLines[hire](uploaded(t, c.content), "staff", c.option)))
		env.Drain()
		wantDeadImport(t, env, id, c.want)
	}
}

func TestJSONLinesTakesNoHalfLineFromABrokenRead(t *testing.T) {
	env := testutil.New(t)
	bucket := brokenOnce(uploaded(t, strings.Repeat(strings.Repeat(" ", 95)+"1234\n", 1000)), 80_097, new([]int64))
	var got []int
	id := submit(t, env, importInto(&got, iteration.JSONLines[int](bucket, "staff")))
	env.Drain()
	env.Advance(time.Hour)
	env.Drain()
	env.Expect(id, worker.Completed, 1000, 0)
	if !slices.Equal(slices.Compact(got), []int{1234}) {
		t.Errorf("imported %v", slices.Compact(got))
	}
}
