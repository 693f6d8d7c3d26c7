package iteration_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func failedRowsOf[T any](t *testing.T, env *testutil.Env, id string, rows *iteration.CSVFile[T]) string {
	t.Helper()
	var report strings.Builder
	must.OK(t, rows.WriteFailedRows(t.Context(), &report, env.Client, id, "rows"))
	return report.String()
}

func TestFailedRowsCanBeCorrectedAndUploadedAgain(t *testing.T) {
	options := []iteration.FileOption{iteration.Encoding("windows-1252"), iteration.HeaderRow(2)}
	bucket := uploaded(t, "Staff\nid;name;hired_on;salary\n1;Ann;31/01/2024;2,5\nx;=Zo\xeb;03/04/2024;1,234\n3;Lee;Ann;;\n4;Dee;;1.234\n"+
		"5;Eve;13/01/2024;3,5\n6;Fay;14/01/2024;4,5\n")
	rows := iteration.CSV[hire](bucket, "staff", options...)
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Batches(rows, 2), func(ctx context.Context, batch []hire) error {
			if batch[0].ID == 4 {
				iteration.RejectAt(ctx, 0, errors.New("too early"), errors.New("too little"))
			}
			return nil
		})
		return err
	})
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()

	report := failedRowsOf(t, env, id, rows)
	if want := "\uFEFF" + `import_row;import_errors;id;name;hired_on;salary
4;"column ""id"": ""x"" is not a number";x;"'=Zoë";2024-04-03;"1,2340"
5;"expected 4 cells, found 5: put quotes round a cell that holds ';'";3;Lee;Ann;;
6;"too early; too little";4;Dee;;1234
`; report != want {
		t.Fatalf("got\n%s\nwant\n%s", report, want)
	}

	again := iteration.CSV[hire](upload(t, bucket, "again", strings.Replace(report, ";x;", ";2;", 1)), "again", options...)
	var got []hire
	second := testutil.New(t)
	secondID := submit(t, second, importInto(&got, again))
	second.Drain()
	if want := []hire{{2, "=Zoë", time.Date(2024, 4, 3, 0, 0, 0, 0, time.UTC), 1.234}, {ID: 4, Name: "Dee", Salary: 1234}}; !slices.Equal(got, want) {
		t.Errorf("imported %v, want %v", got, want)
	}
	if next := failedRowsOf(t, second, secondID, again); !strings.Contains(next, "import_errors;id;name;hired_on;salary\n3;") || !strings.HasSuffix(next, `";3;Lee;Ann;;`+"\n") {
		t.Errorf("the row left uncorrected came back as\n%s", next)
	}

	upload(t, bucket, "staff", "Staff\nid;name\n"+strings.Repeat("9;Other\n", 9))
	if err := rows.WriteFailedRows(t.Context(), io.Discard, env.Client, id, "rows"); !errors.Is(err, checkpoint.ErrChanged) {
		t.Errorf("with the file replaced: got %v", err)
	}
}

func TestTooManyFailedRowsStopTheJobWithAllOfThemInTheReport(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		rows := iteration.CSV[hire](uploaded(t, strings.Repeat("x,Ann,never,none\n", 1000)), "staff", iteration.NoHeader())
		id := submit(t, env, importInto(new([]hire), rows, iteration.MaxFailedRows(400)))
		env.Drain()
		env.Expect(id, worker.Dead, 0, 401)

		report := failedRowsOf(t, env, id, rows) // over two pages of errors, with a row across them
		var got [][]string
		err := iteration.CSV[[]string](uploaded(t, report), "staff", iteration.NoHeader()).Scan(t.Context(), nil,
			func(item iteration.Item[[]string, iteration.CSVCursor]) bool {
				got = append(got, item.Value)
				return slices.Equal(item.Value, []string{"x", "Ann", "never", "none"})
			})
		if errs := strings.Count(report, "column "); err != nil || len(got) != 401 || errs != 3*401 {
			t.Errorf("%d rows with %d errors, error %v", len(got), errs, err)
		}
	})
}
