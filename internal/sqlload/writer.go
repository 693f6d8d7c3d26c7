package sqlload

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/sqlstore"
)

const (
	// maxSavepoints stays under the 64 that PostgreSQL remembers cheaply for other connections.
	maxSavepoints = 60
	// stepTime is about the longest that a step should take, so that a stop need not wait.
	stepTime  = 100 * time.Millisecond
	firstStep = 256 // rows
)

// A Writer writes batches, in steps of one savepoint each. One goroutine at a time uses it.
type Writer struct {
	table    *Table
	splitter Splitter
	maxStep  int
	rows     *Rows

	tx         sqlstore.Bulk
	prefix     []string // statements that must come before the next
	saved      bool     // there is a savepoint
	written    bool     // since it was made
	savepoints int

	// former is set in a dry run. It has, by place, the rows whose unique values an update changed, as they were.
	former map[int64]*Row

	doubted int64 // the place of the last row that got a second try
	chosen  []*Row
	buffer  []byte
}

// NewWriter returns one that has no batch yet.
func NewWriter(t *Table) *Writer { return &Writer{table: t, maxStep: firstStep} }

// SetRows starts on a batch, which may take several transactions.
func (w *Writer) SetRows(rows *Rows) {
	w.rows = rows
	w.splitter.Begin()
}

// Decided is how many of the batch's rows have their fates.
func (w *Writer) Decided() int { return w.splitter.At() }

// Begin starts on a transaction.
func (w *Writer) Begin(tx sqlstore.Bulk) {
	w.tx, w.prefix, w.saved, w.written, w.savepoints = tx, nil, false, false, 0
	if w.table.dialect != sqlstore.Postgres {
		return
	}
	w.prefix = []string{"SET CONSTRAINTS ALL IMMEDIATE"} // at the commit it would be too late to leave one row out
	// The planner would rather read the whole table for every batch, and keeps a plan made while that was small.
	if w.table.key != nil {
		w.prefix = append(w.prefix, "SET LOCAL enable_seqscan = off", "SET LOCAL jit = off")
	}
	if w.table.key != nil && !w.table.updatesDiffer { // a trigger may need these
		w.prefix = append(w.prefix, "SET LOCAL enable_hashjoin = off", "SET LOCAL enable_mergejoin = off")
	}
}

// Full reports whether the transaction should take no more steps.
func (w *Writer) Full() bool {
	return w.savepoints >= maxSavepoints && w.table.dialect == sqlstore.Postgres
}

// End leaves the transaction ready for other statements. After a dry run it returns the notes to keep of the
// batch's rows, from one on.
func (w *Writer) End(ctx context.Context, from int) ([]sqlstore.Seen, error) {
	switch {
	case w.former != nil:
		return w.undo(ctx, from)
	case w.saved:
		return nil, w.flush(ctx)
	}
	return nil, nil
}

// Step tries some of the rows before limit. It decides on none of them if it has only narrowed a failure down.
func (w *Writer) Step(ctx context.Context, limit int) error {
	from := w.splitter.At()
	if err := w.splitter.Blamed(); err != nil {
		w.refuse(err)
		return nil
	}
	end := w.splitter.Next(min(limit, from+w.maxStep))
	w.chosen = w.chosen[:0]
	for i := from; i < end && w.rows.List[i].shape == w.rows.List[from].shape; i++ {
		w.chosen = append(w.chosen, &w.rows.List[i])
	}
	w.chosen = w.table.beforeForwardReference(w.chosen)
	end = from + len(w.chosen)

	w.save()
	began := time.Now()
	culprit, err := w.write(ctx, w.chosen)
	if err == nil {
		w.written = true
		w.splitter.Succeeded(end)
		w.pace(len(w.chosen), time.Since(began))
		return nil
	}
	if _, refused := w.table.dialect.Refusal(err); !refused && !errors.Is(err, errMiscounted) {
		return err
	}
	w.prefix = append(w.prefix, "ROLLBACK TO SAVEPOINT baton_rows")
	if len(w.chosen) == 1 {
		w.refuse(err)
	} else if culprit < 0 {
		w.splitter.Failed(end, -1, err)
	} else {
		w.splitter.Failed(end, from+culprit, err)
	}
	return nil
}

// save makes a savepoint, unless the last one still stands for all that is written.
func (w *Writer) save() {
	if w.written {
		w.prefix = append(w.prefix, "RELEASE SAVEPOINT baton_rows")
	}
	if w.written || !w.saved {
		w.prefix = append(w.prefix, "SAVEPOINT baton_rows")
		w.saved, w.written, w.savepoints = true, false, w.savepoints+1
	}
}

func (w *Writer) pace(rows int, took time.Duration) {
	fitting := int(float64(rows) * float64(stepTime) / float64(max(took, time.Microsecond)))
	if took > stepTime || fitting > w.maxStep {
		w.maxStep = max(min(fitting, 8*w.maxStep, 1<<20), 1)
	}
}

func (w *Writer) refuse(err error) {
	row := &w.rows.List[w.splitter.At()]
	refusal, _ := w.table.dialect.Refusal(err)
	if refusal.Cause == sqlstore.Duplicate && row.shape.key != nil && row.Fate == Inserted && w.doubted != row.Place {
		w.doubted = row.Place // someone else may have inserted its key since the lookup
		w.splitter.Failed(w.splitter.At()+1, -1, err)
		return
	}
	row.Fate, row.Problem = Refused, new(refusal.Problem())
	row.Problem.Column = "" // unless it is one of this table's
	if c := w.table.culprit(refusal); c != nil {
		v, _ := row.valueOf(c)
		row.Problem.Column, row.Problem.Value = c.name, strings.Clone(c.spelled(v))
	}
	w.splitter.Refused()
}
