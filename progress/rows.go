package progress

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// A Counter keeps the counts and row errors of a hand-written loop. It is safe for concurrent use.
//
// Its counts add up over the runs of a job that leaves out what is done: one that asks [IDSet.Missing],
// or calls [Counter.Continue]. Any other loop is taken to start again in every run. Its rows are then
// counted afresh, and are progress only once it has come further than before.
type Counter struct {
	run  *run.Run
	step *run.Step
}

// A CounterOption sets a limit on the job's report, as the option of that name in package iteration does
// for a loop. Past one, the job is dead.
type CounterOption func(*counterSettings)

type counterSettings run.ReportLimits

// MaxFailedRows sets how many rows of the job may fail. The default is 100,000.
func MaxFailedRows(n int64) CounterOption { return func(s *counterSettings) { s.MaxFailedRows = n } }

// MaxReportBytes sets how much of Redis's memory the job's row errors may take. The default is 32 MiB.
func MaxReportBytes(n int64) CounterOption { return func(s *counterSettings) { s.MaxReportBytes = n } }

// Rows returns the job's counter of a name, which readers see as a [Step]. A name that is invalid, or
// that a loop has taken, fails the job at its next boundary.
func Rows(job worker.AnyJob, name string, options ...CounterOption) *Counter {
	r, limits := bridge.Run(job), run.DefaultLimits()
	for _, option := range options {
		option((*counterSettings)(&limits))
	}
	if limits.MaxFailedRows < 0 || limits.MaxReportBytes < 0 {
		r.Fail(worker.Permanent(fmt.Errorf("the counter %q has a MaxFailedRows or MaxReportBytes that is negative", name)))
	}
	step, err := run.Manual{Run: r}.Counter(name, limits)
	if err != nil && !errors.Is(err, run.ErrClosed) {
		r.Fail(err)
	}
	return &Counter{r, step}
}

// Continue says that the loop has its own way to leave out the rows of earlier runs, such as a column that
// it sets, and returns how many those runs counted as done or failed. Call it before counting any.
func (c *Counter) Continue() int64 {
	run.Manual{Run: c.run}.Continue()
	if c.step == nil {
		return 0
	}
	return c.step.Earlier
}

// Total says how many rows there are in all, which gives readers a fraction and a time left. Zero or
// less means that it is not known.
func (c *Counter) Total(ctx context.Context, rows int64) {
	if c.step != nil {
		c.run.Stage(ctx).Note(func() { c.step.Size = max(rows, 0) })
	}
}

// Done counts rows as processed. A count past a trillion fails the job.
func (c *Counter) Done(ctx context.Context, rows int64) {
	if c.step != nil {
		c.step.Count(ctx, rows)
	}
}

// Fail counts a row as failed, and puts its errors in the report. A row that fails as it did in an
// earlier run counts once.
func (c *Counter) Fail(ctx context.Context, row int64, errs ...RowError) {
	if c.step != nil {
		c.step.CountFailed(ctx, row, convert(errs, func(e RowError) saved.RowError { return saved.RowError(e) }))
	}
}
