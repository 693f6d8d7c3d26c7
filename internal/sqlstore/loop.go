package sqlstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/script"
)

// State is how far a loop has come. The zero value is its start.
type State struct {
	Cursor   json.RawMessage `json:"cursor"`
	Units    int64           `json:"units"`
	Done     int64           `json:"done"`
	Failed   int64           `json:"failed"`
	Errors   int64           `json:"errors"`
	Position int64           `json:"position"`
	Size     int64           `json:"size"`
	Ended    bool            `json:"ended,omitzero"` // the source is not to be read on
	Seen     int64           `json:"seen,omitzero"`  // how many such notes it has made
	Tags     []string        `json:"tags"`           // its job's, for an erasure; nil if the first release wrote it
	Counts
}

// Counts are those of a load's rows that are done and were not inserted.
type Counts struct {
	Updated int64 `json:"updated,omitzero"`
	Skipped int64 `json:"skipped,omitzero"`
}

// A Loop is one run's hold on a row of baton_loops.
//
// A run first makes itself the row's owner. Each unit's transaction then moves the row's version twice,
// by compare and swap: before the user's statements, which locks the row and stops a stale run early,
// and after them, which shows that they all ran in that same transaction.
type Loop[Tx any] struct {
	db        *DB[Tx]
	id, owner string
	tags      []string
	version   int64
	open      *Transaction[Tx]
	seen      atomic.Int64
	added     *filter // the digests of all notes, unless an earlier run has left some
}

var errStale = errors.New("another worker has taken the loop over, or the database ended this transaction")

// Acquire takes over the row of a loop, which it creates if need be, and returns its state.
//
// A run that has lost its job must not take the row from the one that has it. So confirm, which fails for
// such a run, is called after reading the owner and before swapping it.
func (db *DB[Tx]) Acquire(ctx context.Context, r *run.Run, id string, confirm func() error) (*Loop[Tx], State, error) {
	l := &Loop[Tx]{db: db, id: id, owner: script.NewToken(), tags: append([]string{}, r.Job.StoredTags()...)}
	for {
		row, err := l.read(ctx)
		switch {
		case err != nil:
		case row.owner == l.owner:
			l.version = row.version
			l.seen.Store(row.state.Seen)
			if row.state.Seen == 0 {
				l.added = new(filter)
			}
			return l, row.state, nil
		case !row.exists:
			err = l.create(ctx, r)
		default:
			err = confirm()
			if err == nil {
				err = l.takeFrom(ctx, row.owner)
			}
		}
		if err != nil {
			return nil, State{}, err
		}
	}
}

// takeFrom waits for any transaction of the last owner's to end, and swaps the owner. It may do neither.
func (l *Loop[Tx]) takeFrom(ctx context.Context, owner string) error {
	const swap = "UPDATE baton_loops SET owner = ? WHERE id = ? AND owner = ?"
	if l.db.Dialect != Postgres {
		_, err := l.db.pool().exec(ctx, swap, l.owner, l.id, owner)
		return err
	}
	swapped, err := l.db.pool().exec(ctx, swap+" AND id IN (SELECT id FROM baton_loops WHERE id = ? FOR UPDATE SKIP LOCKED)", l.owner, l.id, owner, l.id)
	if swapped == 1 || err != nil {
		return err
	}
	// No limit of PostgreSQL's ends a statement whose client has frozen, such as a COPY. A row's xmax is the
	// transaction that holds it. A role that may not end that one can only wait.
	_, _ = l.db.pool().exec(ctx, "SELECT pg_terminate_backend(pid) FROM baton_loops, pg_stat_activity "+
		"WHERE id = ? AND owner = ? AND backend_xid = baton_loops.xmax AND query_start < now() - ?::float8 * interval '1 second'",
		l.id, owner, (l.db.Idle * 3 / 4).Seconds())
	select {
	case <-time.After(min(l.db.Idle/10, 100*time.Millisecond)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

type loopRow struct {
	exists  bool
	owner   string
	version int64
	state   State
}

func (l *Loop[Tx]) read(ctx context.Context) (row loopRow, err error) {
	var state []byte
	err = l.db.pool().query(ctx, "SELECT owner, version, state FROM baton_loops WHERE id = ?", []any{l.id},
		[]any{&row.owner, &row.version, &state}, func() { row.exists = true })
	if err == nil && len(state) > 0 {
		err = json.Unmarshal(state, &row.state)
	}
	return row, err
}

func (l *Loop[Tx]) create(ctx context.Context, r *run.Run) error {
	now, err := r.Host.Partition.Now(ctx)
	if err != nil {
		return err
	}
	// Whoever adds a row removes some, so the table is bounded even if no worker runs the service.
	sweeping, cancel := context.WithTimeout(ctx, time.Second)
	_, _ = l.db.sweep(sweeping, r.Host.Store, now) // what is left is found again, and this job does not depend on it
	cancel()

	unlessExists := "ON CONFLICT DO NOTHING"
	if l.db.Dialect == MySQL {
		unlessExists = "ON DUPLICATE KEY UPDATE id = id"
	}
	_, err = l.db.pool().exec(ctx, "INSERT INTO baton_loops (id, prefix, job, owner, version, check_at, gone) VALUES (?, ?, ?, '', 0, ?, 0) "+unlessExists,
		l.id, r.Host.Store.Prefix, r.Job.ID, now.Add(checkInterval).UnixMilli())
	return err
}

// RowErrors gives each the errors of the units after one, up to and including another, a few at a time.
func (l *Loop[Tx]) RowErrors(ctx context.Context, after, through int64, each func([]saved.RowError) error) error {
	return notes(ctx, l, after, through, 20, each)
}

// Keys gives each the keys of all finished units, a few at a time.
func (l *Loop[Tx]) Keys(ctx context.Context, each func([]string)) error {
	return notes(ctx, l, math.MinInt64, -1, 500, func(keys []string) error {
		each(keys)
		return nil
	})
}

func notes[T, Tx any](ctx context.Context, l *Loop[Tx], after, through int64, units int, each func([]T) error) error {
	query := fmt.Sprintf("SELECT unit, errors FROM baton_row_errors WHERE loop_id = ? AND unit > ? AND unit <= ? ORDER BY unit LIMIT %d", units)
	for {
		var encoded []byte
		var page [][]byte
		err := l.db.pool().query(ctx, query, []any{l.id, after, through}, []any{&after, &encoded}, func() { page, encoded = append(page, encoded), nil })
		if err != nil || page == nil {
			return err
		}
		var all []T
		for _, encoded := range page {
			var some []T
			if err := json.Unmarshal(encoded, &some); err != nil {
				return err
			}
			all = append(all, some...)
		}
		if err := each(all); err != nil {
			return err
		}
	}
}

// Begin starts a unit's transaction, in place of any that is open. It lasts no longer than ctx.
func (l *Loop[Tx]) Begin(ctx context.Context) (tx Tx, err error) {
	l.Rollback()
	if l.open, err = l.db.Driver.Begin(ctx, l.db.Idle); err != nil {
		return tx, err
	}
	return l.open.Tx, l.swap(ctx, l.version, "")
}

func (l *Loop[Tx]) swap(ctx context.Context, from int64, set string, values ...any) error {
	changed, err := l.db.within(l.open.Tx).exec(ctx,
		"UPDATE baton_loops SET version = version + 1"+set+" WHERE id = ? AND owner = ? AND version = ?", append(values, l.id, l.owner, from)...)
	if err == nil && changed == 0 {
		return errStale
	}
	return err
}

// Rollback ends the unit's transaction, if one is open.
func (l *Loop[Tx]) Rollback() {
	if l.open != nil {
		l.open.Rollback()
		l.open = nil
	}
}

// Try calls do within a savepoint of the unit's transaction. If do fails, what it did is undone and its
// error is failure. After any other error the transaction is of no use.
func (l *Loop[Tx]) Try(ctx context.Context, do func() error) (failure, err error) {
	t := l.db.within(l.open.Tx)
	if _, err := t.exec(ctx, "SAVEPOINT baton_row"); err != nil {
		return nil, err
	}
	failure = do()
	if failure != nil {
		if _, err := t.exec(ctx, "ROLLBACK TO SAVEPOINT baton_row"); err != nil {
			return nil, errors.Join(failure, err)
		}
	}
	_, err = t.exec(ctx, "RELEASE SAVEPOINT baton_row")
	return failure, err
}

// Bulk returns the transaction that is open.
func (l *Loop[Tx]) Bulk() Bulk {
	bulk := Bulk{Session: l.db.Driver.Within(l.open.Tx), Prepared: l.open.Prepared}
	if bulk.Prepared == nil {
		bulk.Prepared = bulk.Session
	}
	if l.open.Copier != nil {
		bulk.Copy = l.open.Copier()
	}
	return bulk
}

// Commit adds a unit's state, errors, keys and notes to its transaction, and commits that. After an error the unit
// may yet have been committed, which the next Acquire will show.
func (l *Loop[Tx]) Commit(ctx context.Context, state State, errs []saved.RowError, keys []string, notes []Seen) error {
	state.Seen, state.Tags = l.seen.Add(int64(len(notes))), l.tags
	err := l.record(ctx, state)
	if err == nil && len(notes) > 0 {
		err = l.addSeen(ctx, notes)
	}
	if err == nil && len(errs) > 0 {
		err = l.note(ctx, state.Units, errs)
	}
	if err == nil && len(keys) > 0 {
		err = l.note(ctx, -state.Units, keys)
	}
	if err == nil {
		err = l.open.Commit()
		l.open = nil
	}
	l.Rollback()
	if err != nil {
		err = l.resolve(ctx, err)
	}
	if err == nil {
		l.version += 2
	}
	return err
}

func (l *Loop[Tx]) record(ctx context.Context, state State) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return l.swap(ctx, l.version+1, ", state = ?", encoded)
}

// note stores a unit's errors under its number, or its keys under the negated number. So keys need no
// table of their own, and are removed with the loop, even by the last release.
func (l *Loop[Tx]) note(ctx context.Context, unit int64, list any) error {
	encoded, err := json.Marshal(list)
	if err != nil {
		return err
	}
	_, err = l.db.within(l.open.Tx).exec(ctx, "INSERT INTO baton_row_errors (loop_id, unit, errors) VALUES (?, ?, ?)", l.id, unit, encoded)
	return err
}

// resolve asks the row what became of a transaction that ended in an error: only the reply to COMMIT
// may have been lost.
func (l *Loop[Tx]) resolve(ctx context.Context, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// This waits for the row's lock, and so for the end of the transaction.
	if _, err := l.db.pool().exec(ctx, "UPDATE baton_loops SET version = version WHERE id = ? AND owner = ?", l.id, l.owner); err == nil {
		switch row, err := l.read(ctx); {
		case err != nil || row.owner != l.owner:
		case row.version == l.version+2:
			return nil
		case row.version == l.version+1:
			return run.Permanent(errors.New("its transaction was committed without the cursor, so a retry will repeat it: leave Commit to Baton, and on MySQL run no DDL in a unit"))
		}
	}
	return fmt.Errorf("committing: %w", cause)
}
