package iteration

import (
	"cmp"
	"context"
)

// Map gives what f makes of each of a source's items. Everything else about them stays as it is: their
// cursors, rows and keys. Like any reading of a source, f runs on one goroutine, and again after a resume.
func Map[T, U, C any](source Source[T, C], f func(T) U) Source[U, C] {
	return SourceFunc[U, C](func(ctx context.Context, after *C, yield func(Item[U, C]) bool) error {
		return source.Scan(ctx, after, func(item Item[T, C]) bool {
			mapped := Item[U, C]{
				Cursor: item.Cursor, Row: item.Row, Problems: item.Problems, Position: item.Position, Size: item.Size, hidden: item.hidden,
			}
			if item.readable() {
				mapped.Value = f(item.Value)
			}
			return yield(mapped)
		})
	})
}

// Filter gives the items of a source for which keep is true. The others count as neither done nor failed,
// and are not added to the set of [Unprocessed]. Items that could not be read are still reported.
func Filter[T, C any](source Source[T, C], keep func(T) bool) Source[T, C] {
	return SourceFunc[T, C](func(ctx context.Context, after *C, yield func(Item[T, C]) bool) error {
		var passed finishers // of items left out, for the unit whose cursor goes past them
		var past []*entry
		err := source.Scan(ctx, after, func(item Item[T, C]) bool {
			past = append(past, item.past...)
			if item.readable() && !keep(item.Value) {
				item.members = unreadable(item.members)
				if len(item.members) == 0 {
					passed.add(item.finished.always(true))
					return ctx.Err() == nil
				}
			}
			passed.add(item.finished)
			item.finished, item.past, past = passed.take(), past, nil
			return yield(item)
		})
		scopeOf(ctx).end(past...)
		return cmp.Or(err, ctx.Err())
	})
}
