package iteration

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/sqlload"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// EachTx is [Each] with a transaction for every unit, which is usually one of [Batches]. The loop's
// cursor, counts and row errors commit in that transaction, so what do writes through tx happens exactly
// once, whatever kills or freezes a worker. An error or [Reject] rolls back all of the unit's writes, and
// [TryRow] or [TryBatch] those of one row. To fill one table, [Load] is quicker.
//
// The function must neither commit nor roll back tx. The loop cannot be [Parallel], nor record IDs or
// counts with package progress, since those would not be part of the transaction. The keys of
// a [Keyed] source are.
func EachTx[T, C, Tx any](ctx context.Context, job worker.AnyJob, name string, db *sqldb.DB[Tx], source Source[T, C],
	do func(ctx context.Context, tx Tx, item T) error, options ...Option,
) (Tally, error) {
	l := &txLoop[T, C, Tx]{do: do}
	l.init(ctx, bridge.Database(db), SourceFunc[T, C](func(ctx context.Context, after *C, yield func(Item[T, C]) bool) error {
		defer l.row.Rollback() // a unit can still fail once its work has returned
		return source.Scan(ctx, after, yield)
	}))
	l.sort, l.work = sortSQL, l.transact
	return l.execute(ctx, job, name, options)
}

// TryRow calls do for element i of a batch of [EachTx], within a savepoint. If the database or its driver
// refuses the row's values, as for a broken constraint, or do returns [Reject], what do wrote is undone and
// the row goes in the report while the rest of the batch stands. Any error that TryRow returns fails
// the unit, even if that drops it.
func TryRow(ctx context.Context, i int, do func() error) error {
	tx, ok := ctx.Value(unitTxKey{}).(unitTx)
	if !ok {
		return worker.Permanent(errors.New("iteration.TryRow was called outside a unit of EachTx"))
	}
	failure, err := tx.try(ctx, do)
	if failure == nil || err != nil {
		return err
	}
	if !isRejection(failure) {
		failure = Reject(progress.RowError{Code: "refused", Message: failure.Error()})
	}
	rejectAt(ctx, i, failure)
	return nil
}

// TryBatch calls do with all of the batch that a unit of [EachTx] was given, for a bulk statement. If the
// database refuses that, or do returns [Reject], what do wrote is undone and it is called with smaller parts of
// the batch, in order, until the bad rows are found. Those go in the report, with the codes that [Load] gives.
// Any error that TryBatch returns fails the unit, even if that drops it.
func TryBatch[T any](ctx context.Context, batch []T, do func(part []T) error) error {
	tx, ok := ctx.Value(unitTxKey{}).(unitTx)
	info, _ := ctx.Value(unitInfoKey{}).(unitInfo)
	if !ok || *info.members == nil || len(info.elements()) != len(batch) {
		return worker.Permanent(errors.New("iteration.TryBatch needs the whole batch of a unit of EachTx, or it could not tell which row is which"))
	}
	split := tx.splitter()
	for split.Begin(); split.At() < len(batch); {
		from, to := split.At(), split.Next(len(batch))
		failure, err := tx.try(ctx, func() error { return do(batch[from:to:to]) })
		switch {
		case err != nil:
			return err
		case failure == nil:
			split.Succeeded(to)
		case to > from+1:
			split.Failed(to, -1, failure)
		default:
			rejectAt(ctx, from, tx.asRejection(failure))
			split.Refused()
		}
	}
	return nil
}

func rejectAt(ctx context.Context, i int, err error) {
	rejected, _ := errors.AsType[rejection](err)
	for _, problem := range rejected {
		RejectAt(ctx, i, problem)
	}
}

const sortSQL = "sql loop"

// A unitTx is the transaction of a unit, as its context has it.
type unitTx interface {
	// try calls do within a savepoint. A failure is a rejection or the database's refusal, and has been undone.
	try(ctx context.Context, do func() error) (failure, err error)
	asRejection(failure error) error
	splitter() *sqlload.Splitter
}

type unitTxKey struct{}

type txLoop[T, C, Tx any] struct {
	sqlLoop[T, C, Tx]
	do    func(context.Context, Tx, T) error
	split sqlload.Splitter
}

func (l *txLoop[T, C, Tx]) transact(ctx context.Context, item *Item[T, C]) (struct{}, error) {
	tx, err := l.row.Begin(l.ctx)
	if err == nil {
		err = l.do(context.WithValue(ctx, unitTxKey{}, l), tx, item.Value)
	}
	return struct{}{}, err
}

func (l *txLoop[T, C, Tx]) try(ctx context.Context, do func() error) (failure, err error) {
	failure, err = l.row.Try(ctx, func() error { return run.Safe(do()) })
	if _, refused := l.db.Dialect.Refusal(failure); err == nil && !refused && !isRejection(failure) {
		failure, err = nil, failure
	}
	if err != nil {
		l.run.Stage(ctx).Fail(err) // or the rows, whose writes are undone, would count as done
	}
	return failure, err
}

func (l *txLoop[T, C, Tx]) asRejection(failure error) error {
	if isRejection(failure) {
		return failure
	}
	refusal, _ := l.db.Dialect.Refusal(failure)
	return Reject(progress.RowError(refusal.Problem()))
}

func (l *txLoop[T, C, Tx]) splitter() *sqlload.Splitter { return &l.split }
