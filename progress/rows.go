package progress

import (
	"context"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/worker"
)

// A Counter keeps the counts and row errors of a hand-written loop. It is safe for concurrent use.
type Counter struct {
	run  *run.Run
	step *run.Step
}

// Rows returns the job's counter of a name, which readers see as a [Step]. A name that is invalid, or
// that a loop has taken, fails the job at its next boundary.
func Rows(job worker.AnyJob, name string) *Counter {
	r := run.Of(job)
	step, err := r.Manual(name)
	if err != nil {
		r.Fail(err)
	}
	return &Counter{r, step}
}

func (c *Counter) record(ctx context.Context, change func(*run.Step)) {
	if c.step != nil {
		c.run.Stage(ctx).Add(func() {
			change(c.step)
			c.step.Position = c.step.Done + c.step.Failed
		})
	}
}

// Total says how many rows there are in all, which gives readers a fraction and a time left.
func (c *Counter) Total(ctx context.Context, rows int64) {
	if c.step != nil {
		c.run.Stage(ctx).Note(func() { c.step.Size = rows })
	}
}

// Done counts rows as processed.
func (c *Counter) Done(ctx context.Context, rows int64) {
	c.record(ctx, func(s *run.Step) { s.Done += rows })
}

// Fail counts a row as failed, and puts its errors in the report.
func (c *Counter) Fail(ctx context.Context, row int64, errs ...RowError) {
	records := make([]store.RowError, len(errs))
	for i, e := range errs {
		records[i] = store.RowError(e)
	}
	c.record(ctx, func(s *run.Step) {
		if err := s.Reject(row, records); err != nil {
			c.run.Fail(err)
		}
	})
}
