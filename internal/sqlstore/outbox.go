package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// One statement, or one call of Redis, moves no more jobs than this, and little more than so many bytes.
const (
	sliceJobs  = 200
	sliceBytes = job.MaxArgs
)

// Post gives jobs their IDs and writes them to the outbox, in the caller's transaction.
func (db *DB[Tx]) Post(ctx context.Context, tx Tx, s *queue.Store, specs []job.Spec) ([]queue.Enqueued, error) {
	results := make([]queue.Enqueued, len(specs))
	var args []any
	rows, size := 0, 0
	for i := range specs {
		spec := &specs[i]
		s.PlaceInOutbox(spec)
		p, _ := s.PartitionOf(spec.ID) // it has just been chosen
		results[i].ID, args = spec.ID, append(args, spec.ID, s.Prefix, p.Index, []byte(spec.Meta), []byte(spec.Payload))
		rows, size = rows+1, size+len(spec.Payload)
		if rows < sliceJobs && size < sliceBytes && i < len(specs)-1 {
			continue
		}
		if _, err := db.within(tx).exec(ctx, "INSERT INTO baton_outbox (id, prefix, part, sent, meta, payload) VALUES "+list("(?, ?, ?, 0, ?, ?)", rows), args...); err != nil {
			return nil, err
		}
		args, rows, size = nil, 0, 0
	}
	return results, nil
}

// Relay moves committed jobs from the outbox to Redis, and says how far it got. Any
// number of relays may run, and each may die or freeze between any two steps:
//
//  1. Read the partition's fence, and then some rows.
//  2. If the fence has not moved, create the jobs in Redis. Each leaves a receipt, and one that has a
//     receipt is not created again.
//  3. Mark the rows as sent, so that no later reader offers them to Redis.
//  4. Remove their receipts and move the fence, which turns away every earlier reader.
//  5. Delete the rows.
//
// So a job is created once, with no reliance on clocks, and every receipt has a row that leads to its removal.
func (db *DB[Tx]) Relay(ctx context.Context, s *queue.Store) (r Relayed, err error) {
	r.All = true
	var index int
	var indexes []int
	err = db.pool().query(ctx, "SELECT DISTINCT part FROM baton_outbox WHERE prefix = ?", []any{s.Prefix},
		[]any{&index}, func() { indexes = append(indexes, index) })
	r.Found = len(indexes) > 0
	for _, index := range indexes {
		if index >= len(s.Partitions) {
			err = errors.Join(err, fmt.Errorf("the outbox has jobs for partition %d, and there are only %d: give every client the same Partitions", index, len(s.Partitions)))
			continue
		}
		// The query above reads the whole backlog, so it is followed by several slices.
		part, full := relay{db.pool(), s.Prefix, s.Partitions[index]}, true
		var failure error
		for i := 0; i < 25 && full && failure == nil; i++ {
			full, failure = part.slice(ctx)
		}
		r.More, r.All = r.More || full && failure == nil, r.All && !full && failure == nil
		if !errors.Is(failure, errOvertaken) {
			err = errors.Join(err, failure)
		}
	}
	return r, err
}

// Relayed is how far a relay got. It has neither More nor All if another relay is at work.
type Relayed struct {
	Found bool // any jobs in the outbox
	More  bool // may be waiting
	All   bool // that had been committed when it began
}

var errOvertaken = errors.New("another relay is at work")

type relay struct {
	tables
	prefix    string
	partition *queue.Partition
}

// slice does the five steps once.
func (r relay) slice(ctx context.Context) (full bool, err error) {
	fence, err := r.partition.ReceiptFence(ctx)
	if err != nil {
		return false, err
	}
	ids, unsent, full, err := r.choose(ctx)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if len(unsent) > 0 {
		specs, err := r.load(ctx, unsent)
		if err != nil {
			return false, err
		}
		if admitted, err := r.partition.Admit(ctx, fence, specs); !admitted {
			return false, cmp.Or(err, errOvertaken)
		}
		if err := r.markSent(ctx, unsent); err != nil {
			return false, err
		}
	}
	return full, r.forget(ctx, ids)
}

// byKey is for MySQL, which left to itself may scan a small table, and wait for the rows of transactions that are still open.
const byKey = "baton_outbox FORCE INDEX (PRIMARY)"

func (r relay) markSent(ctx context.Context, ids []string) error {
	if r.dialect == MySQL {
		return r.change(ctx, "UPDATE "+byKey+" SET sent = 1", ids)
	}
	return r.change(ctx, "UPDATE baton_outbox SET sent = 1", ids)
}

// forget does the last two steps.
func (r relay) forget(ctx context.Context, ids []string) error {
	if err := r.partition.DropReceipts(ctx, ids); err != nil {
		return err
	}
	if r.dialect == MySQL {
		return r.change(ctx, "DELETE baton_outbox FROM "+byKey, ids)
	}
	return r.change(ctx, "DELETE FROM baton_outbox", ids)
}

func (r relay) choose(ctx context.Context) (ids, unsent []string, full bool, err error) {
	var id string
	var sent, length, size int
	err = r.query(ctx, "SELECT id, sent, LENGTH(payload) FROM baton_outbox WHERE prefix = ? AND part = ? ORDER BY id LIMIT ?",
		[]any{r.prefix, r.partition.Index, sliceJobs}, []any{&id, &sent, &length}, func() {
			if size >= sliceBytes {
				return
			}
			ids = append(ids, id)
			if sent == 0 {
				unsent, size = append(unsent, id), size+length
			}
		})
	return ids, unsent, len(ids) == sliceJobs || size >= sliceBytes, err
}

func (r relay) load(ctx context.Context, ids []string) (specs []job.Spec, err error) {
	var id string
	var meta, payload []byte
	where, args := among(ids)
	err = r.query(ctx, "SELECT id, meta, payload FROM baton_outbox"+where+" ORDER BY id", args, []any{&id, &meta, &payload}, func() {
		specs = append(specs, job.Spec{ID: id, Meta: string(meta), Payload: string(payload)})
	})
	return specs, err
}

func (r relay) change(ctx context.Context, statement string, ids []string) error {
	where, args := among(ids)
	_, err := r.exec(ctx, statement+where, args...)
	return err
}

func among(ids []string) (where string, args []any) {
	return " WHERE id IN (" + list("?", len(ids)) + ")", script.Append(nil, ids)
}
