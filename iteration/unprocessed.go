package iteration

import (
	"cmp"
	"context"
	"fmt"
	"runtime/metrics"

	"github.com/baton/baton/internal/digest"
	"github.com/baton/baton/progress"
)

// Items share one look at the set until there are so many, or they may take so many bytes.
const (
	lookupSize  = 500
	lookupBytes = 4 << 20
)

// An IDCursor is a position in an [Unprocessed] source, whose real position is its set.
type IDCursor[K progress.ID] struct {
	ID         K   `json:"id"`
	Unreadable int `json:"unreadable"` // how many of those have been reported
}

// Unprocessed gives the items whose IDs are not in done, and adds each as its unit finishes. It is for
// data with no stable order that is too large for [Keyed], or shares its set with other code: every run
// reads the source from the start. An ID that comes twice is given once.
func Unprocessed[T, C any, K progress.ID](source Source[T, C], done *progress.IDSet[K], id func(T) K) Source[T, IDCursor[K]] {
	return SourceFunc[T, IDCursor[K]](func(ctx context.Context, after *IDCursor[K], yield func(Item[T, IDCursor[K]]) bool) (err error) {
		f := filter[T, C, K]{done: done, id: id, yield: yield, started: map[K]bool{}}
		f.unreadables = unreadables{scope: scopeOf(ctx), alike: map[uint64]int{}}
		if after != nil {
			f.unreadables.earlier, f.unreadables.reported = after.Unreadable, after.Unreadable
		}
		var heap heapMeter
		more, limit := true, heap.allocated()+lookupBytes
		requireWhole(ctx, "Unprocessed")
		scanErr := scanWhole(fromStart(ctx), source, nil, func(item Item[T, C]) bool {
			f.held = append(f.held, item)
			if len(f.held) == lookupSize || heap.allocated() > limit {
				more, err = f.release(ctx)
				limit = heap.allocated() + lookupBytes
			}
			return more
		})
		if more && scanErr == nil {
			_, err = f.release(ctx)
		}
		return cmp.Or(err, scanErr)
	})
}

// A heapMeter bounds the size of items of any type: they cannot keep more memory alive than the process
// allocated while they were read. To measure the items would miss a short string that is cut from a long one.
type heapMeter [1]metrics.Sample

func (m *heapMeter) allocated() uint64 {
	m[0].Name = "/gc/heap/allocs:bytes"
	metrics.Read(m[:])
	return m[0].Value.Uint64()
}

type filter[T, C any, K progress.ID] struct {
	done  *progress.IDSet[K]
	id    func(T) K
	yield func(Item[T, IDCursor[K]]) bool

	held        []Item[T, C]
	started     map[K]bool // given out, and not yet in the set
	unreadables unreadables
}

// release gives out those of the held items that are still to do.
func (f *filter[T, C, K]) release(ctx context.Context) (more bool, err error) {
	var ids []K
	var names []string
	for _, item := range f.held {
		if item.readable() {
			ids = append(ids, f.id(item.Value))
		} else {
			names = append(names, f.unreadables.name(item.Problems, item.members))
		}
	}
	missing, err := f.done.Missing(ctx, ids)
	if err != nil {
		return false, err
	}
	unreported, err := f.unreadables.unreported(ctx, names)
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		return false, err
	}
	todo := make(map[K]bool, len(missing))
	for _, id := range missing {
		todo[id] = !f.started[id]
	}
	for _, item := range f.held {
		inner := item.finished // so that a unit does not keep the whole item
		next := Item[T, IDCursor[K]]{Value: item.Value, Row: item.Row, Problems: item.Problems, Position: item.Position, Size: item.Size}
		next.members, next.whole = item.members, true
		if !item.readable() {
			name := names[0]
			names = names[1:]
			if !unreported[name] {
				continue
			}
			next.finished = f.unreadables.report(name)
		} else {
			id := ids[0]
			ids = ids[1:]
			if !todo[id] {
				continue
			}
			todo[id], f.started[id], next.Cursor.ID = false, true, id
			next.name = func() any { return id }
			next.finished = func(ctx context.Context, leftOut bool) {
				if inner != nil {
					inner(ctx, leftOut)
				}
				if !leftOut {
					f.done.Add(ctx, id)
				}
				delete(f.started, id)
			}
		}
		next.Cursor.Unreadable = f.unreadables.reported
		if !f.yield(next) {
			return false, nil
		}
	}
	clear(f.held)
	f.held = f.held[:0]
	return true, nil
}

// unreadables sees that each item that cannot be read is reported once. Having no ID, it is known by its
// problems, and by how many with the same came before it.
//
// The release before only counted them. So each report also leaves its number, and where a number is
// missing, the item in that place is taken as reported.
type unreadables struct {
	scope    *scope
	alike    map[uint64]int
	seen     int // in this run
	earlier  int // reported by earlier runs
	reported int
}

func (u *unreadables) name(problems []progress.RowError, members []member) string {
	for _, m := range members {
		problems = append(problems[:len(problems):len(problems)], m.problems...)
	}
	sum := digest.New[[]progress.RowError]().Sum(&problems)
	u.alike[sum]++
	return fmt.Sprintf("unreadable %x %d", sum, u.alike[sum])
}

func reportNumber(n int) string { return fmt.Sprint("unreadable ", n) }

func (u *unreadables) unreported(ctx context.Context, names []string) (map[string]bool, error) {
	var keys []string
	for i, name := range names {
		keys = append(keys, name, reportNumber(u.seen+i+1))
	}
	lacking, err := u.scope.lacks(ctx, keys)
	if err != nil {
		return nil, err
	}
	unreported := make(map[string]bool, len(names))
	for i, name := range names {
		u.seen++
		onlyCounted := u.seen <= u.earlier && lacking[2*i+1]
		unreported[name] = lacking[2*i] && !onlyCounted
	}
	return unreported, nil
}

// report counts an item, and returns what records it.
func (u *unreadables) report(name string) finisher {
	u.reported++
	number := reportNumber(u.reported)
	return func(ctx context.Context, _ bool) {
		u.scope.add(ctx, name)
		u.scope.add(ctx, number)
	}
}
