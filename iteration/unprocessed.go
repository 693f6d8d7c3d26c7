package iteration

import (
	"cmp"
	"context"

	"github.com/baton/baton/progress"
)

// lookupSize is how many items share one look at the set.
const lookupSize = 500

// An IDCursor is a position in an [Unprocessed] source, whose real position is its set.
type IDCursor[K progress.ID] struct {
	ID         K   `json:"id"`
	Unreadable int `json:"unreadable"` // these have no ID, so they are counted instead
}

// Unprocessed gives the items whose IDs are not in done, and adds each as its unit finishes. It is for
// data with no stable order: every run reads the source from the start. An ID that comes twice is given once.
func Unprocessed[T, C any, K progress.ID](source Source[T, C], done *progress.IDSet[K], id func(T) K) Source[T, IDCursor[K]] {
	return SourceFunc[T, IDCursor[K]](func(ctx context.Context, after *IDCursor[K], yield func(Item[T, IDCursor[K]]) bool) (err error) {
		f := filter[T, C, K]{done: done, id: id, yield: yield, started: map[K]bool{}}
		if after != nil {
			f.reported = after.Unreadable
		}
		more := true
		scanErr := source.Scan(ctx, nil, func(item Item[T, C]) bool {
			if f.held = append(f.held, item); len(f.held) == lookupSize {
				more, err = f.release(ctx)
			}
			return more
		})
		if more && scanErr == nil {
			_, err = f.release(ctx)
		}
		return cmp.Or(err, scanErr)
	})
}

type filter[T, C any, K progress.ID] struct {
	done  *progress.IDSet[K]
	id    func(T) K
	yield func(Item[T, IDCursor[K]]) bool

	held       []Item[T, C]
	started    map[K]bool // given out, and not yet in the set
	unreadable int        // seen in this run
	reported   int
}

// release gives out those of the held items that are still to do.
func (f *filter[T, C, K]) release(ctx context.Context) (more bool, err error) {
	var ids []K
	for _, item := range f.held {
		if item.readable() {
			ids = append(ids, f.id(item.Value))
		}
	}
	missing, err := f.done.Missing(ctx, ids)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	todo := make(map[K]bool, len(missing))
	for _, id := range missing {
		todo[id] = !f.started[id]
	}
	for _, item := range f.held {
		next := Item[T, IDCursor[K]]{Value: item.Value, Problems: item.Problems, Position: item.Position, Size: item.Size, members: item.members}
		if !item.readable() {
			if f.unreadable++; f.unreadable <= f.reported {
				continue
			}
			f.reported++
		} else {
			id := ids[0]
			if ids = ids[1:]; !todo[id] {
				continue
			}
			todo[id], f.started[id], next.Cursor.ID = false, true, id
			next.name = func() any { return id }
			next.finished = both(item.finished, func(ctx context.Context) {
				f.done.Add(ctx, id)
				delete(f.started, id)
			})
		}
		next.Row, next.Cursor.Unreadable = item.Row, f.reported
		if !f.yield(next) {
			return false, nil
		}
	}
	f.held = f.held[:0]
	return true, nil
}
