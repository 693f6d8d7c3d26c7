package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
)

func TestAMappingOverrulesTheHeaderAtEveryResume(t *testing.T) {
	table := [][]any{{"Name", "No", "No", "", "Salary"}, {"Sales", 7, 1, "Ann", "secret"}, {"Legal", 8, 2, "Bo", "secret"}}
	for format, content := range inBothFormats(t, table) {
		rows := iteration.Table[hire](uploaded(t, content), "staff", iteration.Mapping([]string{"", "Salary", "id", "Name", ""}))
		var got []hire
		env := testutil.New(t)
		submit(t, env, importInto(&got, rows))
		env.Interrupt(testutil.AfterUnit(1))
		env.Drain()
		if want := []hire{{ID: 1, Name: "Ann", Salary: 7}, {ID: 2, Name: "Bo", Salary: 8}}; !slices.Equal(got, want) {
			t.Errorf("%s: imported %v, want %v", format, got, want)
		}
	}
}

func TestAMappingThatDoesNotFitIsRefusedInWordsForTheCustomer(t *testing.T) {
	bucket := uploaded(t, "id,name,other\n1,Ann,x\n")
	for want, mapping := range map[string][]string{
		"the Mapping is for 2 columns, but the file has 3: map its columns again": {"ID", "Name"},
		"the Mapping is for 4 columns, but the file has 3: map its columns again": {"ID", "Name", "", "Salary"},
		`the Mapping fills "Name" twice, from columns 2 and 3: choose one`:        {"ID", "Name", "Name"},
		`the Mapping names "Age", but there is no column of that name`:            {"ID", "Name", "Age"},
		`the Mapping fills "Name" from no column: choose one`:                     {"ID", "", ""},
	} {
		var got string
		env := testutil.New(t)
		submit(t, env, func(ctx context.Context, job *bareJob) error {
			err := importInto(new([]hire), iteration.Table[hire](bucket, "staff", iteration.Mapping(mapping)))(ctx, job)
			got = iteration.FileProblem(err)
			return err
		})
		env.Drain()
		if got != want {
			t.Errorf("%q: got %q, want %q", mapping, got, want)
		}
	}
	_, err := iteration.Table[[]string](bucket, "staff", iteration.Mapping([]string{"ID"})).Header(t.Context())
	if !errors.Is(err, iteration.ErrBadFile) {
		t.Errorf("with no columns to fill: %v", err)
	}
	_, err = iteration.Table[hire](bucket, "gone").Header(t.Context())
	if problem := iteration.FileProblem(err); err == nil || problem != "" {
		t.Errorf("the store's error %v is shown as %q", err, problem)
	}
}

func TestAMappingNeverTakesTheFirstRowOfDataForAHeader(t *testing.T) {
	mapping := iteration.Mapping([]string{"Name", "ID"})
	for format, content := range inBothFormats(t, [][]any{{"Ann", 1}, {"Bo", 2}}) {
		for want, option := range map[int]iteration.FileOption{0: iteration.HeaderRow(0), 1: iteration.HeaderRow(1), 2: iteration.NoHeader()} {
			var got []hire
			env := testutil.New(t)
			id := submit(t, env, importInto(&got, iteration.Table[hire](uploaded(t, content), "staff", mapping, option)))
			env.Drain()
			if failure := env.Status(id).Error; len(got) != want || strings.Contains(failure, "set NoHeader") != (want == 0) {
				t.Errorf("%s: imported %v with error %q, want %d rows", format, got, failure, want)
			}
		}
	}
}

func TestPreviewsPutEachErrorInItsOwnCell(t *testing.T) {
	table := [][]any{{"Name", "Name", "Who", "Since"}, {"x", "x", "Ann", ""}, {1, 2, "Bo", ""}, {1, 3, "Cy", ""}, {1, "y", "Di", ""}}
	words := iteration.Translate(progress.Translation{Message: func(e progress.RowError) string {
		return map[string]string{"invalid_number": "keine Zahl"}[e.Code]
	}})
	for format, content := range inBothFormats(t, table) {
		rows := iteration.Table[hire](uploaded(t, content), "staff", iteration.Mapping([]string{"", "ID", "Name", "hired_on"}), words)
		env := testutil.New(t)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "rows", rows, func(_ context.Context, h hire) error {
				if h.ID != 3 {
					return nil
				}
				return iteration.Reject(progress.RowError{Column: "name", Message: "short"}, progress.RowError{Column: "Who", Message: "odd"},
					progress.RowError{Column: "hired_on", Message: "when?"}, progress.RowError{Column: "company", Message: "full"})
			})
			return err
		})
		env.Drain()

		messages := func(p *iteration.Preview, err error) (byRow []string) {
			must.OK(t, err)
			for _, row := range p.Rows {
				byRow = append(byRow, fmt.Sprint(row.Row, "|", strings.Join(row.CellMessages, "|"), "|", row.RowMessage))
			}
			return byRow
		}
		got := [][]string{
			messages(rows.Preview(t.Context(), 2)),
			messages(rows.PreviewFailed(t.Context(), env.Client, id, "rows", 2)),
			messages(rows.PreviewFailed(t.Context(), env.Client, id, "rows", 0)),
		}
		want := [][]string{{"2||keine Zahl|||", "3|||||"}, {"2||keine Zahl|||", `4|||short; odd|when?|column "company": full`}, nil}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

// failedImport runs a job over a file, and serves its failed rows.
func failedImport(t *testing.T, bucket checkpoint.Bucket, before func()) (*http.Response, error) {
	rows, env := iteration.Table[hire](bucket, "staff"), testutil.New(t)
	id := submit(t, env, importInto(new([]hire), rows))
	env.Drain()
	before()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = rows.ServeFailedRows(w, r, env.Client, id, "rows", "failed")
	}))
	t.Cleanup(server.Close)
	return server.Client().Get(server.URL)
}

func TestFailedRowsAreServedUnderTheEndingOfTheirFormat(t *testing.T) {
	table := [][]any{{"id", "name"}, {"x", "Ann"}}
	for ending, content := range map[string]string{"csv": csvOf(t, ',', table), "xlsx": staffSheet(t, table)} {
		response, err := failedImport(t, uploaded(t, content), func() {})
		must.OK(t, err)
		body := must.Get(io.ReadAll(response.Body))
		response.Body.Close()
		again := must.Get(iteration.Table[hire](uploaded(t, string(body)), "staff").Preview(t.Context(), 9))
		saveAs := response.Header.Get("Content-Disposition")
		if saveAs != "attachment; filename=failed."+ending || len(again.Rows) != 1 || again.Rows[0].Cells[1] != "Ann" {
			t.Errorf("got %q with %+v", saveAs, again.Rows)
		}
	}
}

func TestADownloadOfFailedRowsThatGoesWrongNeverLooksWhole(t *testing.T) {
	content := "id,name\n" + strings.Repeat("x,"+strings.Repeat("n", 4000)+"\n", 1000)
	bucket := uploaded(t, content)
	response, err := failedImport(t, bucket, func() { upload(t, bucket, "staff", "id,name\n") })
	must.OK(t, err)
	response.Body.Close()
	if response.StatusCode != http.StatusInternalServerError {
		t.Errorf("with the file replaced: %s", response.Status)
	}

	short := &cutBucket{Bucket: uploaded(t, content)}
	response, err = failedImport(t, short, func() { short.after = 3 << 20 })
	must.OK(t, err)
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, response.Body); n == 0 || err == nil {
		t.Errorf("with a store that fails half way: %d bytes, error %v", n, err)
	}
}

// A cutBucket fails each read after some bytes, if that is set.
type cutBucket struct {
	checkpoint.Bucket
	after int64
}

func (b *cutBucket) Read(ctx context.Context, obj checkpoint.Object, offset int64) (io.ReadCloser, error) {
	body, err := b.Bucket.Read(ctx, obj, offset)
	if err != nil || b.after == 0 {
		return body, err
	}
	return http.MaxBytesReader(nil, body, b.after), nil
}
