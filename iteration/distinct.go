package iteration

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A DistinctCursor is a position in a [Distinct] source.
type DistinctCursor[C any] struct {
	At    C     `json:"at"`
	Count int64 `json:"count"` // of the items so far
}

// Distinct reports each item whose key an earlier one had, under the name of a column, with the code "duplicate"
// and the row that came first. That row counts as first even if it is rejected later. An empty text is no key.
//
// It is exact after any crash, and holds few keys in memory: their digests commit with the loop's cursor, in the
// database for [Load] and [EachTx], and otherwise in Redis.
func Distinct[T, C any, K progress.ID](source Source[T, C], column string, key func(T) K) Source[T, DistinctCursor[C]] {
	return SourceFunc[T, DistinctCursor[C]](func(ctx context.Context, after *DistinctCursor[C], yield func(Item[T, DistinctCursor[C]]) bool) (err error) {
		scope := scopeIn(ctx)
		d := distinct[T, C]{column: column, yield: yield, firsts: scope.firsts}
		if d.firsts == nil { // the source is read from its start in every run
			d.firsts = new(firsts)
		}
		if d.prefix, err = d.firsts.reserve(scope.name, column); err != nil {
			return err
		}
		var from *C
		if after != nil {
			from, d.count = &after.At, after.Count
		}
		var heap heapMeter
		more, limit := true, heap.allocated()+lookupBytes
		requireWhole(ctx, "Distinct")
		scanErr := scanWhole(ctx, source, from, func(item Item[T, C]) bool {
			if item.members != nil {
				err = worker.Permanent(errors.New("the source of Distinct gives batches: put Distinct inside Batches"))
				return false
			}
			held := heldItem[T, C]{Item: item}
			if item.readable() {
				held.key = keyText(key(item.Value))
			}
			d.held = append(d.held, held)
			if len(d.held) == 2*lookupSize || len(d.held)%16 == 0 && heap.allocated() > limit {
				more, err = d.release(ctx)
				limit = heap.allocated() + lookupBytes
			}
			return more
		})
		if more && err == nil {
			_, err = d.release(ctx)
		}
		return cmp.Or(err, scanErr)
	})
}

type distinct[T, C any] struct {
	column string
	prefix string // of what is digested
	firsts *firsts
	yield  func(Item[T, DistinctCursor[C]]) bool

	held  []heldItem[T, C]
	count int64
}

type heldItem[T, C any] struct {
	Item[T, C]
	key    string
	digest keyDigest
}

// release looks up the keys of the held items at once, and gives the items out.
func (d *distinct[T, C]) release(ctx context.Context) (more bool, err error) {
	var digests []keyDigest
	for i := range d.held {
		if held := &d.held[i]; held.key != "" {
			sum := sha256.Sum256([]byte(d.prefix + held.key))
			held.digest = keyDigest(sum[:len(held.digest)])
			digests = append(digests, held.digest)
		}
	}
	rows, err := d.firsts.find(ctx, digests)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	for i := range d.held {
		if !d.yield(d.judge(&d.held[i], rows)) {
			return false, nil
		}
	}
	clear(d.held)
	d.held = d.held[:0]
	return true, nil
}

func (d *distinct[T, C]) judge(held *heldItem[T, C], rows map[keyDigest]int64) Item[T, DistinctCursor[C]] {
	d.count++
	item := Item[T, DistinctCursor[C]]{
		Value: held.Value, Cursor: DistinctCursor[C]{held.Cursor, d.count}, Row: held.Row, Problems: held.Problems,
		Position: held.Position, Size: held.Size, hidden: held.hidden,
	}
	item.whole = true
	if item.name == nil && item.Row == 0 { // its Key must not depend on how many came before it
		cursor := held.Cursor
		item.name = func() any { return &cursor }
	}
	if held.key == "" {
		return item
	}
	if row, repeated := rows[held.digest]; repeated {
		item.Problems = []progress.RowError{{Code: "duplicate", Column: d.column, Value: held.key, Message: fmt.Sprintf("row %d has this value too", row)}}
		return item
	}
	note, inner := first{held.digest, cmp.Or(held.Row, d.count)}, held.finished
	rows[note.digest] = note.row
	d.firsts.begin(note)
	item.finished = func(ctx context.Context, leftOut bool) {
		if inner != nil {
			inner(ctx, leftOut)
		}
		d.firsts.finish(note)
	}
	return item
}
