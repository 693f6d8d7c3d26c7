package iteration

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A sqlLoop keeps its truth in a row of the user's database. Redis follows, and is never ahead.
type sqlLoop[T, C, Tx any] struct {
	loop[T, C, struct{}]
	db     *sqlstore.DB[Tx]
	row    *sqlstore.Loop[Tx]
	txKeys txKeys
	counts accumulator[counts]
	ctx    context.Context // for transactions, which outlive the context that Around gives a unit
}

// counts are those of a Load's rows that are done and were not inserted.
type counts = sqlstore.Counts

func (l *sqlLoop[T, C, Tx]) init(ctx context.Context, db *sqlstore.DB[Tx], source Source[T, C]) {
	l.ctx, l.db, l.source = ctx, db, source
	l.journal, l.keys, l.firsts.store = l, &l.txKeys, l
	l.txKeys.read = func(ctx context.Context, each func([]string)) error { return l.row.Keys(ctx, each) }
}

var errNotInTransaction = worker.Permanent(errors.New(
	"IDs and counts of package progress cannot be part of a transaction, so a crash could lose them: keep them in the database, or use Keyed or Each"))

// seal implements journal.
func (l *sqlLoop[T, C, Tx]) seal(u *unit[T, C, struct{}], problems []progress.RowError) error {
	if !u.stage.Empty() {
		return errNotInTransaction
	}
	if !u.ran || u.err != nil { // only the report is to be kept
		if _, err := l.row.Begin(l.ctx); err != nil {
			return err
		}
	}
	unit := sealed[C]{
		cursor: u.item.Cursor, units: 1, position: u.item.Position, size: u.item.Size, last: u.last,
		keys: l.txKeys.take(), firsts: l.firsts.take(),
	}
	for row, errs := range l.rowsOf(&u.item, problems) {
		unit.rows++
		if errs != nil {
			unit.failures = append(unit.failures, failure{row, errs})
		}
	}
	return l.commit(unit)
}

// sealed is what one transaction has done.
type sealed[C any] struct {
	cursor         C
	units, rows    int64
	position, size int64
	last           bool
	failures       []failure
	counts         counts // of the whole loop

	keys   []string
	firsts []first
	notes  []sqlstore.Seen
}

// commit ends the transaction that is open.
func (l *sqlLoop[T, C, Tx]) commit(unit sealed[C]) error {
	cursor, err := codec.Save(unit.cursor)
	if err != nil {
		return badCursor(err)
	}
	var lines []saved.RowError
	var growth int64
	for _, f := range unit.failures {
		for _, e := range l.step.Lines(f.row, f.errs, growth) {
			lines = append(lines, e)
			growth += e.Line().Size()
		}
	}
	failed := int64(len(unit.failures))
	state := sqlstore.State{
		Cursor: cursor, Units: l.step.Units + unit.units, Position: unit.position, Size: unit.size, Ended: unit.last, Counts: unit.counts,
		Done: l.step.Done + unit.rows - failed, Failed: l.step.Failed + failed, Errors: l.step.Errors + int64(len(lines)),
	}
	for _, note := range unit.firsts {
		unit.notes = append(unit.notes, note.seen())
	}
	if err := l.run.Commits().CrashPoint(); err != nil {
		return err
	}
	if err := l.row.Commit(l.ctx, state, lines, unit.keys, unit.notes); err != nil {
		return err
	}
	l.firsts.committed(unit.firsts)
	return nil
}

// finish implements journal.
func (l *sqlLoop[T, C, Tx]) finish(ctx context.Context) error {
	forgetting, done := l.untilStopped(ctx)
	defer done()
	err := l.row.ForgetSeen(forgetting)
	if err != nil && forgetting.Err() != nil {
		return l.run.Check(ctx)
	}
	return err
}

// recall implements journal.
func (l *sqlLoop[T, C, Tx]) recall(ctx context.Context) (position []byte, err error) {
	// A frozen worker may hold the row's lock for a while, and a stop need not wait for that.
	waiting, done := l.untilStopped(ctx)
	defer done()
	var state sqlstore.State
	confirm := func() error { return l.run.Commits().Write(func(*run.Commit) {}) }
	l.row, state, err = l.db.Acquire(waiting, l.run, unitKey(l.run, l.step.Name, nil), confirm)
	if err == nil {
		err = l.mirror(waiting, state)
	}
	if err != nil && waiting.Err() != nil {
		return nil, l.run.Check(ctx)
	}
	if err != nil || state.Cursor == nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"cursor":%s,"exhausted":%t}`, state.Cursor, state.Ended), nil
}

// mirror brings Redis into line with the row. The counts go last, so it can be cut short and repeated.
func (l *sqlLoop[T, C, Tx]) mirror(ctx context.Context, state sqlstore.State) error {
	step, known := l.step, l.step.Units
	l.counts.value = state.Counts
	step.Resumed = step.Resumed || state.Units > 0 // Redis may have lost the step
	switch {
	case state.Units == known:
		return nil
	case state.Units == 0:
		return fmt.Errorf("%d units are done, and this database has no record of them: give the job the database that it began with, or restart it", known)
	case state.Units < known: // the database has lost commits, and with them the work
		known = 0
		if err := step.ClearReport(); err != nil {
			return err
		}
	}
	var size int64
	err := l.row.RowErrors(ctx, known, state.Units, func(errs []saved.RowError) error {
		lines := make([]saved.Line, len(errs))
		for i, e := range errs {
			lines[i] = e.Line()
			size += lines[i].Size()
		}
		return l.run.Commits().Write(func(c *run.Commit) { c.AddRowErrors(step.Name, lines) })
	})
	if err != nil {
		return err
	}
	step.Units, step.Done, step.Failed, step.Errors = state.Units, state.Done, state.Failed, state.Errors
	step.Position, step.Size = state.Position, state.Size
	step.Measure(size)
	l.step.Advance()
	return l.run.Commits().Flush()
}
