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
		var finishers []func(context.Context)
		var names []itemName[C]
		more := true
		emit := func() bool {
			batch.name = namesOf(names)
			if all := finishers; all != nil {
				batch.finished = func(ctx context.Context) {
					for _, finished := range all {
						finished(ctx)
					}
				}
			}
			more = yield(batch)
			batch, finishers, names = Item[[]T, C]{}, nil, nil
			return more
		}
		err := source.Scan(ctx, after, func(item Item[T, C]) bool {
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
			for _, inner := range item.members { // the item is a batch itself
				if len(inner.problems) > 0 {
					batch.members = append(batch.members, inner)
				}
			}
			if item.finished != nil {
				finishers = append(finishers, item.finished)
			}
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

// namesOf names a batch by all of its items, since data that has changed can put others before the same last one.
func namesOf[C any](items []itemName[C]) func() any {
	return func() any {
		names := make([]any, len(items))
		for i, item := range items {
			names[i] = (&Item[struct{}, C]{Cursor: item.cursor, name: item.name}).identity()
		}
		return names
	}
}
