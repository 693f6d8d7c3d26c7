package iteration

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/sqlload"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// Loaded counts the rows of a [Load], over all runs of its job.
type Loaded struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Skipped  int64 `json:"skipped"` // their keys exist, or a trigger dropped them
	Failed   int64 `json:"failed"`  // unreadable, rejected, or refused by the database
}

// Load writes a row to a table for each item of the source, exactly once and in bulk. The result is that of
// writing them one at a time, in order: a row that the database refuses, or with a value that its column
// would cut or change, goes in the job's report, and the rest are loaded.
//
// toRow makes an item's row, or returns [Reject] or [Break]. Any other error stops the loop at that item. It
// is called ahead of the writing, and again for what was not written when the job stopped, so it should have no
// effects of its own.
//
// A row is a [Record] or a struct. Fields are matched to columns by name, whatever their case and underscores.
// The tag `db:"name"` names another column, `db:"-"` leaves the field out, and `db:",omitzero"` leaves it out
// when it is zero. A pointer that is nil is NULL.
func Load[T, C, R, Tx any](ctx context.Context, job worker.AnyJob, name string, db *sqldb.DB[Tx], source Source[T, C],
	into sqldb.Into, toRow func(ctx context.Context, item T) (R, error), options ...Option,
) (Loaded, error) {
	l := &loader[T, C, R, Tx]{into: sqlload.Into(into)}
	l.init(ctx, bridge.Database(db), source)
	l.sort, l.extension, l.bulk = saved.SortLoad, &l.counts, l
	if s, _ := newSettings(l.sort, options); s.dryRun { // the loop reports any mistakes
		l.sort = saved.SortDryRun
	}
	l.work = func(ctx context.Context, item *Item[T, C]) (_ struct{}, err error) {
		l.given = &item.Value
		l.made, err = toRow(ctx, item.Value)
		return struct{}{}, err
	}
	tally, err := l.execute(ctx, job, name, options)
	counted := l.counts.value
	return Loaded{tally.Done - counted.Updated - counted.Skipped, counted.Updated, counted.Skipped, tally.Failed}, err
}

// DryRun makes a [Load] leave the table as it is, and give the counts and the report that loading would. Its
// errors have limits of their own, and no longer count as the job's once a real Load has begun.
func DryRun() Option { return func(s *settings) { s.dryRun = true } }

// BatchSize lets one transaction of a [Load] take at most n rows. By default it takes what can be written in a
// fifth of a second.
func BatchSize(n int) Option {
	return func(s *settings) {
		s.batchSize = n
		s.require(n >= 1, "BatchSize is %d: it must be at least 1", n)
	}
}

// A batch is read until it is this large, or for gatherTime if the database has nothing else to do.
const (
	maxBatchRows  = 50_000
	maxBatchBytes = 6 << 20
	noteBytes     = 400 // about what an item's keys take until they are committed
	gatherTime    = 20 * time.Millisecond
)

// A loader reads one batch on the handler's goroutine while another is written in the background, in as many
// transactions as that takes. Each of those is a boundary.
type loader[T, C, R, Tx any] struct {
	sqlLoop[T, C, Tx]
	into    sqlload.Into
	encoder *sqlload.Encoder[T, R]
	writer  *sqlload.Writer
	given   *T        // to the unit at hand
	made    R         // by it
	absent  *[]string // the columns that the encoder was told the file lacks

	reading, writing *loadBatch[C]
	gathering        *time.Timer
	gathered         atomic.Bool

	ended    chan committed // of the transaction in flight; nil if there is none
	hasEnded atomic.Bool    // spares each row a look at that channel
	halted   bool           // nothing more may be written in this run
}

// A loadBatch is some items, and the rows of those that have no problems so far.
type loadBatch[C any] struct {
	items    []loadItem[C]
	rows     sqlload.Rows
	rejected []int // the places of the other items
	bytes    int   // of their notes
	settled  int   // how many items are committed
	last     bool  // its last item ended the loop
}

type loadItem[C any] struct {
	cursor              C
	row, position, size int64
	*loadNotes          // nil for most
}

// loadNotes is what else commits with an item.
type loadNotes struct {
	problems []progress.RowError
	keys     []string
	firsts   []first
	past     []*entry
}

// open implements bulk.
func (l *loader[T, C, R, Tx]) open(ctx context.Context) error {
	table, err := sqlload.Open(ctx, l.db.Driver, l.db.Dialect, l.into)
	if err != nil {
		return err
	}
	l.reading, l.writing, l.writer = new(loadBatch[C]), new(loadBatch[C]), sqlload.NewWriter(table)
	l.gathering = time.AfterFunc(gatherTime, func() { l.gathered.Store(true) })
	l.provenance.wantsAbsent = l.into.Update
	l.encoder, err = sqlload.NewEncoder[T, R](table)
	return err
}

// take implements bulk.
func (l *loader[T, C, R, Tx]) take(ctx context.Context, u *unit[T, C, struct{}]) error {
	problems, err := l.verdict(u)
	if err != nil {
		return err
	}
	if u.item.members != nil {
		return worker.Permanent(errors.New("its source gives batches: give Load the rows, which it batches itself"))
	}
	if !u.stage.Empty() {
		return errNotInTransaction
	}
	b := l.reading
	if len(problems) == 0 {
		if problems, err = l.encode(u); err != nil {
			return l.failed(u, err)
		}
	}
	item := loadItem[C]{cursor: u.item.Cursor, row: u.row(), position: u.item.Position, size: u.item.Size}
	if len(problems) > 0 || u.item.finished != nil || u.item.past != nil {
		item.loadNotes = &loadNotes{problems, l.txKeys.take(), l.firsts.take(), u.item.past}
		b.bytes += noteBytes
	}
	if len(problems) > 0 {
		b.rejected = append(b.rejected, len(b.items))
	}
	for _, problem := range problems {
		b.bytes += len(problem.Value) + len(problem.Message) + len(problem.Detail)
	}
	b.items, b.last = append(b.items, item), u.last
	if b.last {
		return errBroken
	}
	full := len(b.items) >= min(cmp.Or(l.batchSize, maxBatchRows), maxBatchRows) || b.bytes+b.rows.Bytes >= maxBatchBytes || l.commitEach
	if full || l.hasEnded.Load() || l.ended == nil && l.gathered.Load() {
		return l.keepWriting(ctx, full)
	}
	return nil
}

func (l *loader[T, C, R, Tx]) encode(u *unit[T, C, struct{}]) (problems []progress.RowError, _ error) {
	// An item that a hand-written source has rebuilt no longer says what its file lacks.
	if absent := cmp.Or(u.item.absent, l.provenance.absent); absent != l.absent {
		if err := l.encoder.SetAbsent(*absent); err != nil {
			return nil, err
		}
		l.absent = absent
	}
	refusals, err := l.encoder.Append(&l.reading.rows, l.given, &l.made, u.place)
	for _, refusal := range refusals {
		problems = append(problems, progress.RowError(refusal))
	}
	return problems, err
}

// keepWriting settles the transactions that have ended, and starts the next. If the batch that is being read is
// full, it waits until that has been handed over.
func (l *loader[T, C, R, Tx]) keepWriting(ctx context.Context, full bool) error {
	for l.ended == nil || full || l.hasEnded.Load() {
		if err := l.settleWritten(ctx); err != nil {
			return err
		}
		if l.writing.settled == len(l.writing.items) {
			if len(l.reading.items) == 0 || !full && !l.gathered.Load() {
				return nil
			}
			l.handOver()
			full = false
		}
		l.startWriting(ctx)
	}
	return nil
}

func (l *loader[T, C, R, Tx]) handOver() {
	written := l.writing
	written.rows.Reset()
	clear(written.items)
	written.items, written.rejected = written.items[:0], written.rejected[:0]
	written.bytes, written.settled = 0, 0
	l.writing, l.reading = l.reading, written
	l.writer.SetRows(&l.writing.rows)
	l.gathered.Store(false)
	l.gathering.Reset(gatherTime)
}

// close implements bulk. Unless the job must stop, it writes all that was read, so that a retry starts at the item
// that failed.
func (l *loader[T, C, R, Tx]) close(ctx context.Context, cause error) error {
	defer l.gathering.Stop()
	for {
		if err := l.settleWritten(ctx); err != nil {
			return err
		}
		if l.halted || errors.Is(cause, run.ErrInterrupted) {
			return cause
		}
		if ctx.Err() != nil {
			return l.run.Check(ctx)
		}
		if l.writing.settled == len(l.writing.items) {
			if len(l.reading.items) == 0 {
				return cause
			}
			l.handOver()
		}
		l.startWriting(ctx)
	}
}
