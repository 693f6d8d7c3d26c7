package iteration

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/worker"
)

// Batches groups a source's items into units of up to size. Counts and the report are still by row: an
// item that could not be read is reported and left out, and [RejectAt] rejects one row of a batch.
func Batches[T, C any](source Source[T, C], size int) Source[[]T, C] {
	return SourceFunc[[]T, C](func(ctx context.Context, after *C, yield func(Item[[]T, C]) bool) error {
		if size < 1 {
			return worker.Permanent(fmt.Errorf("the size of a batch is %d: it must be at least 1", size))
		}
		var batch Item[[]T, C]
		var finished finishers
		var names []itemName[C]
		more := true
		emit := func() bool {
			// The items of a batch that is left out are recorded too, or a resume would put them in other batches.
			batch.name, batch.finished, batch.whole = namesOf(names), finished.take().always(false), true
			more = yield(batch)
			batch, names = Item[[]T, C]{}, nil
			return more
		}
		requireWhole(ctx, "Batches")
		err := scanWhole(ctx, source, after, func(item Item[T, C]) bool {
			if batch.members == nil {
				batch.members = slices.Grow(batch.members, min(size, 1024))
				names = slices.Grow(names, min(size, 1024))
				batch.Value = slices.Grow(batch.Value, min(size, 1024))
			}
			if item.readable() {
				batch.Value, batch.members = append(batch.Value, item.Value), append(batch.members, member{row: item.Row})
			} else if item.members == nil {
				batch.members = append(batch.members, member{row: item.Row, problems: item.Problems})
			}
			batch.members = append(batch.members, unreadable(item.members)...) // the item may be a batch itself
			finished.add(item.finished)
			batch.past = append(batch.past, item.past...)
			names = append(names, itemName[C]{item.Cursor, item.name})
			batch.Cursor, batch.Position, batch.Size = item.Cursor, item.Position, item.Size
			return len(batch.members) < size || emit()
		})
		if err == nil && more && batch.members != nil && ctx.Err() == nil {
			emit()
		}
		return err
	})
}

type itemName[C any] struct {
	cursor C
	name   func() any
}

// namesOf names a batch by all of its items. The last alone would not do: if the data changes, a
// different batch can end in the same item.
func namesOf[C any](items []itemName[C]) func() any {
	return func() any {
		names := make([]any, len(items))
		for i, item := range items {
			names[i] = (&Item[struct{}, C]{Cursor: item.cursor, hidden: hidden{name: item.name}}).identity()
		}
		return names
	}
}
