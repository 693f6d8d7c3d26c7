package workbooks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// importFile imports a file in a job that is stopped once. Its problems are like "row 4 Salary".
func importFile[T any](t *testing.T, file string) (rows []T, problems []string) {
	t.Helper()
	env, kind := testutil.New(t), worker.Define[struct{}]("import")
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[struct{}]) error {
		table := iteration.Table[T](checkpoint.Dir(filepath.Dir(file)), filepath.Base(file))
		_, err := iteration.Each(ctx, job, "rows", table, func(_ context.Context, row T) error {
			rows = append(rows, row)
			return nil
		})
		return err
	})
	id, err := kind.Enqueue(t.Context(), env.Client, struct{}{})
	must.OK(t, err)
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()
	if status := env.Status(id); status.State != worker.Completed {
		t.Fatalf("the job is %s: %s", status.State, status.Error)
	}
	rowErrors, err := progress.Errors(t.Context(), env.Client, id, "rows", 0, 100)
	must.OK(t, err)
	for _, e := range rowErrors {
		problems = append(problems, fmt.Sprint("row ", e.Row, " ", e.Column))
	}
	return rows, problems
}

func TestAWorkbookThatLibreOfficeSavedImports(t *testing.T) {
	type employee struct {
		Number int64
		Name   string
		Salary float64
		Hired  time.Time
		Active bool
	}
	typed := filepath.Join(t.TempDir(), "staff.csv")
	must.OK(t, os.WriteFile(typed, []byte(`Staff list

Number,Name,Salary,Hired,Active
1,Ada,=0.1+0.2,2024-12-31,=TRUE()
2,"=""Bo""&"" Li""",45000.5,1900-01-01,=1>2
3,Cy,=1/0,2024-01-02,=TRUE()
=4111111111111111,Di,1,2024-01-02,=TRUE()
`), 0o600))

	got, problems := importFile[employee](t, convert(t, typed, "xlsx"))
	want := []employee{
		{1, "Ada", 0.3, time.Date(2024, 12, 31, 0, 0, 0, 0, time.UTC), true},
		{2, "Bo Li", 45000.5, time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), false},
	}
	if !reflect.DeepEqual(got, want) || fmt.Sprint(problems) != "[row 6 Salary row 7 Number]" {
		t.Errorf("imported %v, with the errors %v", got, problems)
	}
}
