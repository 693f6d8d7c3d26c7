package iteration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/sqlload"
)

const (
	// transactionTime is when a transaction of a Load takes no more rows.
	transactionTime = 200 * time.Millisecond
	// stopPatience is how long a stop waits for a statement, before it has the transaction undone.
	stopPatience = 500 * time.Millisecond
	// dryRunRows bounds a dry run's transaction, all of whose rows must be looked up before any is tried.
	dryRunRows = 5000
)

// committed is what a transaction did with the next items of its batch.
type committed struct {
	end      int // of those items
	failures []failure
	counts   counts
	err      error // then it did nothing, as far as is known
}

type failure struct {
	row  int64
	errs []saved.RowError
}

// startWriting begins a transaction in the background. Until that is settled the handler's goroutine only reads,
// and so changes nothing that the transaction looks at.
func (l *loader[T, C, R, Tx]) startWriting(ctx context.Context) {
	ended := make(chan committed, 1)
	l.ended = ended
	go func() {
		var c committed
		defer func() {
			if value := recover(); value != nil { // in a driver, or in a cursor's MarshalJSON
				c.err = run.Panicked(value)
			}
			l.hasEnded.Store(true)
			ended <- c
		}()
		statements, done := l.untilStoppedFor(ctx, stopPatience)
		defer done()
		defer l.row.Rollback()
		c.err = l.transact(statements, &c)
		if c.err != nil && statements.Err() != nil {
			c.err = errGaveUp
		}
	}()
}

var errGaveUp = errors.New("the transaction was given up")

func (l *loader[T, C, R, Tx]) transact(ctx context.Context, c *committed) error {
	b, w := l.writing, l.writer
	if _, err := l.row.Begin(l.ctx); err != nil {
		return err
	}
	w.Begin(l.row.Bulk())
	from, limit := w.Decided(), len(b.rows.List)
	if l.dryRun {
		limit = min(limit, from+dryRunRows)
		if err := w.Rehearse(ctx, l.row.NotesInTx(), limit); err != nil {
			return err
		}
	}
	if err := l.writeSome(ctx, c, limit); err != nil {
		return err
	}
	notes, err := w.End(ctx, from)
	if err != nil {
		return err
	}
	last := &b.items[c.end-1]
	unit := sealed[C]{
		cursor: last.cursor, units: int64(c.end - b.settled), position: last.position, size: last.size,
		last: b.last && c.end == len(b.items), failures: c.failures, counts: c.counts, notes: notes,
	}
	unit.rows = unit.units
	for _, item := range b.items[b.settled:c.end] {
		if item.loadNotes != nil {
			unit.keys, unit.firsts = append(unit.keys, item.keys...), append(unit.firsts, item.firsts...)
		}
	}
	return l.commit(unit)
}

// writeSome goes through the batch's items until its time is up, or the row that takes the report past its limit.
func (l *loader[T, C, R, Tx]) writeSome(ctx context.Context, c *committed, limit int) error {
	b, w := l.writing, l.writer
	began, allowed := time.Now(), int(min(l.step.FailuresLeft(), maxBatchRows))
	next := w.Decided() // the row of the item at c.end, or of the first after it that has one
	for c.end, c.counts = b.settled, l.counts.value; ; {
		for ; c.end < len(b.items) && len(c.failures) <= allowed; c.end++ {
			item := &b.items[c.end]
			if item.loadNotes != nil && len(item.problems) > 0 {
				c.failures = append(c.failures, failure{item.row, stored(item.problems)})
			} else if next < w.Decided() {
				c.count(item.row, &b.rows.List[next])
				next++
			} else {
				break
			}
		}
		enough := c.end > b.settled && (w.Full() || time.Since(began) > transactionTime)
		if enough || next == limit || len(c.failures) > allowed {
			return nil
		}
		if err := w.Step(ctx, min(limit, b.rowsBeforeRejection(c.end, allowed-len(c.failures)))); err != nil {
			return err
		}
	}
}

// rowsBeforeRejection returns how many of the batch's rows come before a rejected item: the first from a place
// on, once so many others have been passed.
func (b *loadBatch[C]) rowsBeforeRejection(from, others int) int {
	before, _ := slices.BinarySearch(b.rejected, from)
	before += others
	if before < len(b.rejected) {
		return b.rejected[before] - before
	}
	return len(b.rows.List)
}

func (c *committed) count(number int64, row *sqlload.Row) {
	switch row.Fate {
	case sqlload.Inserted:
	case sqlload.Updated:
		c.counts.Updated++
	case sqlload.Skipped:
		c.counts.Skipped++
	case sqlload.Refused:
		c.failures = append(c.failures, failure{number, []sqlload.Problem{*row.Problem}})
	}
}

// settleWritten waits for the transaction in flight, if any, moves the loop past its items, and passes a boundary.
func (l *loader[T, C, R, Tx]) settleWritten(ctx context.Context) (err error) {
	if l.ended == nil {
		return nil
	}
	defer func() { l.halted = err != nil }()
	c, b := <-l.ended, l.writing
	l.ended = nil
	l.hasEnded.Store(false)
	if c.err != nil {
		l.run.FailedUnit = nil // any that was read since comes later
	}
	if errors.Is(c.err, errGaveUp) {
		return cmp.Or(l.run.Check(ctx), c.err)
	}
	if c.err != nil {
		return rowsFailed(b.items[b.settled].row, c.err)
	}
	items := b.items[b.settled:c.end]
	for _, item := range items {
		if item.loadNotes != nil && item.past != nil {
			l.fingerprints.forget(item.past)
		}
	}
	b.settled, l.counts.value = c.end, c.counts
	l.step.Done += int64(len(items) - len(c.failures))
	for _, f := range c.failures {
		err = cmp.Or(err, l.step.Reject(f.row, f.errs))
	}
	last := &items[len(items)-1]
	l.moveTo(last.cursor, int64(len(items)), last.position, last.size, b.last && c.end == len(b.items))
	if err != nil {
		l.run.FailedUnit = nil
		return err
	}
	return l.pass(ctx)
}

func rowsFailed(first int64, err error) error {
	return fmt.Errorf("writing the rows from %d on: %w", first, err)
}
