package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// A trial is one import that has been submitted.
type trial struct {
	*testutil.Env
	*app
	t  *testing.T
	id string
}

func newTrial(t *testing.T, content string) *trial {
	dir := t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(dir, "delivery.csv"), []byte(content), 0o600))
	pool, err := openDatabase()
	must.OK(t, err)
	t.Cleanup(func() { pool.Close() })
	tr := &trial{Env: testutil.New(t), t: t}
	tr.app, err = newApp(t.Context(), pool, checkpoint.Dir(dir))
	must.OK(t, err)
	tr.register(tr.Worker)
	tr.id, err = tr.submit(t.Context(), tr.Client, "delivery.csv")
	must.OK(t, err)
	must.OK(t, tr.db.Relay(t.Context(), tr.Client))
	return tr
}

// delivery returns a file of so many rows, with two of each item.
func delivery(rows int) string {
	var file strings.Builder
	file.WriteString("sku,quantity\n")
	for i := range rows {
		fmt.Fprintf(&file, "item-%d,2\n", i)
	}
	return file.String()
}

// expect runs what is left, and checks the database.
func (tr *trial) expect(state worker.State, stock int) {
	tr.t.Helper()
	tr.Drain()
	var gotState string
	var gotStock, staged int
	must.OK(tr.t, tr.pool.QueryRow("SELECT state, (SELECT total(quantity) FROM stock), (SELECT count(*) FROM staged_stock) FROM uploads").Scan(&gotState, &gotStock, &staged))
	if gotState != string(state) || gotStock != stock || staged != 0 {
		tr.t.Fatalf("the upload is %s, with %d in stock and %d rows staged; want %s, %d and none", gotState, gotStock, staged, state, stock)
	}
}

func (tr *trial) outcome() Outcome {
	tr.t.Helper()
	outcome, err := worker.ResultOf[Outcome](tr.Status(tr.id))
	must.OK(tr.t, err)
	return outcome
}

func TestGoodFileIsAppliedOnceThroughCrashes(t *testing.T) {
	tr := newTrial(t, delivery(1200))
	tr.Crash(testutil.AfterUnit(2))
	tr.Crash(testutil.AtStep("apply"))
	tr.Crash(testutil.AfterUnit(1)) // the stock has been added, and Redis does not know
	tr.expect(worker.Completed, 2400)
	if got := tr.outcome(); got != (Outcome{Applied: true, Rows: iteration.Tally{Done: 1200}}) {
		t.Errorf("the outcome is %+v", got)
	}
}

func TestBadFileCompletesAndAppliesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		failed  int64
		problem string
	}{
		"a SKU twice":         {delivery(600) + "item-1,5\n", 1, ""},
		"a missing column":    {"sku,colour\nbolt,grey\n", 0, "quantity"},
		"mistakes by the lot": {delivery(1) + strings.Repeat("nut,0\n", 3000), 1499, ""},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, c.content)
			tr.expect(worker.Completed, 0)
			if got := tr.outcome(); got.Applied || got.Rows.Failed != c.failed || !strings.Contains(strings.ToLower(got.Problem), c.problem) {
				t.Errorf("the outcome is %+v", got)
			}
		})
	}
}

func TestCancelRemovesStagedRows(t *testing.T) {
	tr := newTrial(t, delivery(1200))
	tr.Interrupt(testutil.AfterUnit(1))
	must.OK(t, tr.Client.Cancel(t.Context(), tr.id))
	tr.expect(worker.Cancelled, 0)
}

func TestHalfOfAFileIsNeverApplied(t *testing.T) {
	tr := newTrial(t, delivery(1200))
	tr.Interrupt(testutil.AfterUnit(1))
	must.OK(t, tr.unstage(t.Context(), tr.id)) // as the finaliser does when a job dies
	tr.expect(worker.Dead, 0)
	must.OK(t, tr.Client.Restart(t.Context(), tr.id))
	tr.expect(worker.Completed, 2400)
}

func TestProgramPrintsTheOutcome(t *testing.T) {
	for file, want := range map[string]string{"delivery.csv": "Applied all 3 rows.", "mistakes.csv": "4,quantity,0,,it must be at least 1"} {
		var out strings.Builder
		must.OK(t, run(t.Context(), &out, filepath.Join("testdata", file)))
		if !strings.Contains(out.String(), want) {
			t.Errorf("for %s it printed:\n%s", file, &out)
		}
	}
}
