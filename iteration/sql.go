package iteration

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// EachTx is [Each] with a transaction for every unit, which is usually one of [Batches]. The loop's
// cursor, counts and row errors commit in that transaction, so what do writes through tx happens exactly
// once, whatever kills or freezes a worker. An error or [Reject] rolls back all of the unit's writes, and
// [TryRow] those of one row.
//
// The function must neither commit nor roll back tx. The loop cannot be [Parallel], nor record IDs or
// counts with package progress, since those would not be part of the transaction. The keys of
// a [Keyed] source are.
func EachTx[T, C, Tx any](ctx context.Context, job worker.AnyJob, name string, db *sqldb.DB[Tx], source Source[T, C],
	do func(ctx context.Context, tx Tx, item T) error, options ...Option,
) (Tally, error) {
	l := &txLoop[T, C, Tx]{db: bridge.Database(db), do: do}
	l.sort, l.work, l.journal = sortSQL, l.transact, l
	l.source = SourceFunc[T, C](func(ctx context.Context, after *C, yield func(Item[T, C]) bool) error {
		defer l.row.Rollback() // a unit can still fail once its work has returned
		return source.Scan(ctx, after, yield)
	})
	l.ctx, l.keys = ctx, &l.txKeys
	l.txKeys.read = func(ctx context.Context, each func([]string)) error { return l.row.Keys(ctx, each) }
	return l.execute(ctx, job, name, options)
}

// TryRow calls do for element i of a batch of [EachTx], within a savepoint. If the database refuses the
// row's values, as for a broken constraint, or do returns [Reject], what do wrote is undone and the row
// goes in the report while the rest of the batch stands. Any error that TryRow returns fails
// the unit, even if that drops it.
func TryRow(ctx context.Context, i int, do func() error) error {
	try, ok := ctx.Value(tryRowKey{}).(func(context.Context, int, func() error) error)
	if !ok {
		return worker.Permanent(errors.New("iteration.TryRow was called outside a unit of EachTx"))
	}
	return try(ctx, i, func() error { return run.Safe(do()) })
}

const sortSQL = "sql loop"

type tryRowKey struct{}

// A txLoop keeps its truth in a row of the user's database. Redis follows, and is never ahead.
type txLoop[T, C, Tx any] struct {
	loop[T, C, struct{}]
	db     *sqlstore.DB[Tx]
	row    *sqlstore.Loop[Tx]
	do     func(context.Context, Tx, T) error
	txKeys txKeys
	ctx    context.Context // for transactions, which outlive the context that Around gives a unit
}

func (l *txLoop[T, C, Tx]) transact(ctx context.Context, item *Item[T, C]) (struct{}, error) {
	tx, err := l.row.Begin(l.ctx)
	if err == nil {
		err = l.do(context.WithValue(ctx, tryRowKey{}, l.tryRow), tx, item.Value)
	}
	return struct{}{}, err
}

func (l *txLoop[T, C, Tx]) tryRow(ctx context.Context, i int, do func() error) (err error) {
	defer func() {
		if err != nil {
			l.run.Stage(ctx).Fail(err) // or the row, whose writes are undone, would count as done
		}
	}()
	failure, err := l.row.Try(ctx, do)
	if failure == nil || err != nil {
		return err
	}
	if rejected, ok := errors.AsType[rejection](failure); ok {
		for _, problem := range rejected {
			RejectAt(ctx, i, problem)
		}
		return nil
	}
	if !l.db.Dialect.IsRefusal(failure) {
		return failure
	}
	RejectAt(ctx, i, progress.RowError{Code: "refused", Message: failure.Error()})
	return nil
}

// seal implements journal.
func (l *txLoop[T, C, Tx]) seal(u *unit[T, C, struct{}], problems []progress.RowError) error {
	if !u.stage.Empty() {
		return worker.Permanent(errors.New("IDs and counts of package progress cannot be part of a transaction, so a crash could lose them: keep them in the database, or use Keyed or Each"))
	}
	cursor, err := codec.Save(u.item.Cursor)
	if err != nil {
		return badCursor(err)
	}
	if !u.ran || u.err != nil { // only the report is to be kept
		if _, err := l.row.Begin(l.ctx); err != nil {
			return err
		}
	}
	state := sqlstore.State{
		Cursor: cursor, Units: l.step.Units + 1, Done: l.step.Done, Failed: l.step.Failed,
		Position: u.item.Position, Size: u.item.Size, Ended: u.last,
	}
	var lines []saved.RowError
	var growth int64
	for row, errs := range l.rowsOf(&u.item, problems) {
		if errs == nil {
			state.Done++
			continue
		}
		state.Failed++
		for _, e := range l.step.Lines(row, errs, growth) {
			lines = append(lines, e)
			growth += e.Line().Size()
		}
	}
	state.Errors = l.step.Errors + int64(len(lines))
	if err := l.run.Commits().CrashPoint(); err != nil {
		return err
	}
	return l.row.Commit(l.ctx, state, lines, l.txKeys.take())
}

// recall implements journal.
func (l *txLoop[T, C, Tx]) recall(ctx context.Context) (position []byte, err error) {
	// A frozen worker may hold the row's lock for a while, and a stop need not wait for that.
	waiting, done := l.untilStopped(ctx)
	defer done()
	var state sqlstore.State
	confirm := func() error { return l.run.Commits().Write(func(*run.Commit) {}) }
	if l.row, state, err = l.db.Acquire(waiting, l.run, unitKey(l.run, l.step.Name, nil), confirm); err == nil {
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
func (l *txLoop[T, C, Tx]) mirror(ctx context.Context, state sqlstore.State) error {
	step, known := l.step, l.step.Units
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
