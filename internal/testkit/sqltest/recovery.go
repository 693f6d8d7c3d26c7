package sqltest

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/testutil"
)

func recoveryTests[Tx any]() []test[Tx] {
	type f = fixture[Tx]
	return []test[Tx]{
		{"AmbiguousCommitIsNeitherRepeatedNorSkipped", (*f).ambiguousCommit},
		{"RedisThatRolledBackCatchesUp", (*f).redisRolledBack},
		{"DatabaseThatRolledBackIsFollowed", (*f).databaseRolledBack},
		{"StaleWorkerCanNeitherWriteNorTakeOver", (*f).staleWorker},
		{"UnitThatEndsItsTransactionFails", (*f).unitEndsTransaction},
	}
}

func (f *fixture[Tx]) ambiguousCommit() {
	commits := 0
	f.faults.commit = func(tx *sqlstore.Transaction[Tx]) error {
		commits++
		switch commits {
		case 2: // the reply is lost
			return errors.Join(tx.Commit(), io.EOF)
		case 3: // the request is lost
			tx.Rollback()
			return io.EOF
		case 4: // the reply is lost, and then the database cannot be asked
			f.faults.around = func() error { return io.EOF }
			return errors.Join(tx.Commit(), io.EOF)
		}
		return tx.Commit()
	}
	id := f.each(20, f.insertAll)
	f.Drain()
	f.expectDead(id, "unit 3")
	f.expectSeen(upTo(10, 7))
	f.retry(id)
	f.expectDead(id, "unit 3")
	f.expectSeen(upTo(15, 7, 14))
	f.faults.around = nil
	f.retry(id)
	f.expectEnd(id, 20, 7, 14)
}

// backUpRedis returns a function that takes Redis back to this moment.
func (f *fixture[Tx]) backUpRedis() (restore func()) {
	ctx := f.Context()
	backup := f.redis.Keys(ctx, "*").Val()
	for _, key := range backup {
		must.OK(f.T, f.redis.Copy(ctx, key, "backup"+key, 0, false).Err())
	}
	return func() {
		for _, key := range f.redis.Keys(ctx, "{*").Val() {
			must.OK(f.T, f.redis.Del(ctx, key).Err())
		}
		for _, key := range backup {
			must.OK(f.T, f.redis.Rename(ctx, "backup"+key, key).Err())
		}
	}
}

func (f *fixture[Tx]) redisRolledBack() {
	id := f.each(200, f.insertAll)
	f.Interrupt(testutil.AfterUnit(2))
	restore := f.backUpRedis()
	f.Drain()
	restore()
	if done := f.Progress(id).Done; done != 9 {
		f.Fatalf("the restored job has %d rows done, want 9", done)
	}
	f.Drain()
	var failed []int64
	for n := int64(7); n <= 200; n += 7 {
		failed = append(failed, n)
	}
	f.expectEnd(id, 200, failed...)
}

func (f *fixture[Tx]) databaseRolledBack() {
	mended := false
	id := f.each(20, func(ctx context.Context, tx Tx, batch []int64) error {
		if mended {
			return f.insert(ctx, tx, batch...)
		}
		return f.insertAll(ctx, tx, batch)
	})
	f.Interrupt(testutil.AfterUnit(2))
	tables := []string{"seen", "baton_loops", "baton_row_errors"}
	for _, table := range tables {
		f.exec("CREATE TABLE old_" + table + " AS SELECT * FROM " + table)
	}
	f.Interrupt(testutil.AfterUnit(1))

	f.exec("DELETE FROM baton_loops")
	f.Drain()
	f.expectDead(id, "no record of them")

	for _, table := range tables {
		f.exec("DELETE FROM "+table, "INSERT INTO "+table+" SELECT * FROM old_"+table)
	}
	mended = true
	f.retry(id)
	f.expectEnd(id, 20, 7)
}

func (f *fixture[Tx]) staleWorker() {
	ctx, confirmed := f.Context(), func() error { return nil }
	r := &run.Run{Job: job.Record{ID: "job", Meta: new(job.Meta)}, Host: &run.Host{Store: f.store(), Partition: f.store().Partitions[0]}}
	stale, _, err := f.tables.Acquire(ctx, r, "loop", confirmed)
	must.OK(f.T, err)

	// This one freezes just after Redis has confirmed its claim, and has lost it when it wakes.
	var current *sqlstore.Loop[Tx]
	_, _, err = f.tables.Acquire(ctx, r, "loop", func() (err error) {
		if current != nil {
			return run.ErrInterrupted
		}
		current, _, err = f.tables.Acquire(ctx, r, "loop", confirmed)
		return err
	})
	if !errors.Is(err, run.ErrInterrupted) {
		f.Fatalf("a worker that had lost its job took the row over: %v", err)
	}
	if _, err := stale.Begin(ctx); err == nil || !strings.Contains(err.Error(), "another worker") {
		f.Fatalf("a stale worker's transaction began: %v", err)
	}
	stale.Rollback()
	_, err = current.Begin(ctx)
	must.OK(f.T, err)
	must.OK(f.T, current.Commit(ctx, sqlstore.State{Units: 1}, nil, nil, nil))
}

func (f *fixture[Tx]) unitEndsTransaction() {
	end := func(commit bool) func(context.Context, Tx, []int64) error {
		return func(ctx context.Context, tx Tx, _ []int64) error {
			switch tx := any(tx).(type) {
			case *sql.Tx:
				if commit {
					return tx.Commit()
				}
				return tx.Rollback()
			case interface {
				Commit(context.Context) error
				Rollback(context.Context) error
			}:
				if commit {
					return tx.Commit(ctx)
				}
				return tx.Rollback(ctx)
			}
			return errors.ErrUnsupported
		}
	}
	committer, aborter := f.each(5, end(true)), f.each(5, end(false))
	f.Drain()
	f.expectDead(committer, "leave Commit to Baton")
	f.expectDead(aborter, "committing")
}
