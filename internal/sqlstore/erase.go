package sqlstore

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// An Eraser is a [DB] of any type of transaction.
type Eraser interface {
	// ErasePending withdraws the jobs with a tag from the outbox, and counts them. One that a relay has got to first
	// is in Redis by the time it returns.
	ErasePending(ctx context.Context, s *queue.Store, tag string) (int, error)
	// EraseLoops removes the rows of the loops whose jobs had a tag and have left Redis, and counts the loops. A row of
	// the first release does not say which tags its job had, so it goes too if the job has.
	EraseLoops(ctx context.Context, s *queue.Store, tag string) (int, error)
}

// ErasePending implements [Eraser].
func (db *DB[Tx]) ErasePending(ctx context.Context, s *queue.Store, tag string) (erased int, _ error) {
	for _, p := range s.Partitions {
		r := relay{db.pool(), s.Prefix, p}
		for after, full := "", true; full; {
			ids, last, err := r.tagged(ctx, tag, after)
			if err == nil && len(ids) > 0 {
				err = r.withdraw(ctx, ids)
			}
			if err != nil {
				return erased, err
			}
			erased, after, full = erased+len(ids), last, last != ""
		}
	}
	return erased, nil
}

// tagged returns those of the next rows that have a tag, and the last row that it read.
func (r relay) tagged(ctx context.Context, tag, after string) (ids []string, last string, err error) {
	var stored []byte
	err = r.query(ctx, "SELECT id, meta FROM baton_outbox WHERE prefix = ? AND part = ? AND id > ? ORDER BY id LIMIT ?",
		[]any{r.prefix, r.partition.Index, after, sliceJobs}, []any{&last, &stored}, func() {
			meta, err := job.ParseMeta(string(stored), false)
			if err == nil && slices.Contains(meta.StoredTags(), tag) {
				ids = append(ids, last)
			}
		})
	return ids, last, err
}

// withdraw takes a relay's last three steps without its second.
func (r relay) withdraw(ctx context.Context, ids []string) error {
	if err := r.markSent(ctx, ids); err != nil {
		return err
	}
	if err := r.partition.MoveReceiptFence(ctx); err != nil {
		return err
	}
	return r.forget(ctx, ids)
}

type loopOfJob struct{ id, job string }

// EraseLoops implements [Eraser].
func (db *DB[Tx]) EraseLoops(ctx context.Context, s *queue.Store, tag string) (erased int, _ error) {
	var row loopOfJob
	for read := sweepSize; read == sweepSize; {
		var stored []byte
		var loops []loopOfJob
		read = 0
		err := db.pool().query(ctx, "SELECT id, job, state FROM baton_loops WHERE prefix = ? AND id > ? ORDER BY id LIMIT ?",
			[]any{s.Prefix, row.id, sweepSize}, []any{&row.id, &row.job, &stored}, func() {
				var state State
				_ = json.Unmarshal(stored, &state) // a row with no state has no tags either
				if state.Tags == nil || slices.Contains(state.Tags, tag) {
					loops = append(loops, row)
				}
				read++
			})
		if err != nil {
			return erased, err
		}
		removed, err := db.removeOrphans(ctx, s, loops)
		erased += removed
		if err != nil {
			return erased, err
		}
	}
	return erased, nil
}

// Deletions is how far a process has read each partition's deleted jobs.
type Deletions map[*queue.Partition]string

// RemoveDeleted removes the rows of the jobs that have been deleted since it was last given read.
func (db *DB[Tx]) RemoveDeleted(ctx context.Context, s *queue.Store, read Deletions) error {
	for _, p := range s.Partitions {
		for {
			jobs, position, err := p.Deleted(ctx, read[p])
			if err == nil && len(jobs) > 0 {
				err = db.removeLoopsOf(ctx, s, jobs)
			}
			if err != nil {
				return err
			}
			read[p] = position
			if len(jobs) < script.Slice {
				break
			}
		}
	}
	return nil
}

func (db *DB[Tx]) removeLoopsOf(ctx context.Context, s *queue.Store, jobs []string) error {
	var row loopOfJob
	var loops []loopOfJob
	err := db.pool().query(ctx, "SELECT id, job FROM baton_loops WHERE prefix = ? AND job IN ("+list("?", len(jobs))+")",
		script.Append(script.Span{s.Prefix}, jobs), []any{&row.id, &row.job}, func() { loops = append(loops, row) })
	if err == nil {
		_, err = db.removeOrphans(ctx, s, loops)
	}
	return err
}

// removeOrphans removes those of the loops whose jobs are not in Redis.
func (db *DB[Tx]) removeOrphans(ctx context.Context, s *queue.Store, loops []loopOfJob) (removed int, _ error) {
	if len(loops) == 0 {
		return 0, nil
	}
	ids := make([]string, len(loops))
	for i, loop := range loops {
		ids[i] = loop.job
	}
	jobs, err := s.Jobs(ctx, ids)
	if err != nil {
		return 0, err
	}
	for _, loop := range loops {
		if _, exists := jobs[loop.job]; exists {
			continue
		}
		if err := db.disown(ctx, loop.id); err != nil {
			return removed, err
		}
		if err := db.remove(ctx, loop.id); err != nil {
			return removed, err
		}
		removed++
	}
	return removed, nil
}

// erasedOwner is no run's, and the same for all who remove a loop, so that they do not take it from each other.
const erasedOwner = "erased"

// disown returns once no run can commit to a loop, even one that is frozen inside a transaction.
func (db *DB[Tx]) disown(ctx context.Context, id string) error {
	l := &Loop[Tx]{db: db, id: id, owner: erasedOwner}
	for {
		row, err := l.read(ctx)
		if err != nil || !row.exists || row.owner == erasedOwner {
			return err
		}
		if err := l.takeFrom(ctx, row.owner); err != nil {
			return err
		}
	}
}
