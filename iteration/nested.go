package iteration

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/worker"
)

// A NestedCursor is a position in a [Nested] source.
type NestedCursor[PC any, K comparable, C any] struct {
	After  *PC               `json:"after"` // the last parent that is done
	Inside innerCursor[K, C] `json:"inside"`
	// Others were begun in earlier runs and have not come by again: new parents came first, or they are gone.
	Others []innerCursor[K, C] `json:"others,omitempty"`
}

type innerCursor[K comparable, C any] struct {
	Parent K  `json:"parent"`
	At     *C `json:"at"`
}

// Nested gives the children of each parent in turn. key tells a parent from all others, so that a position
// among its children is never applied to another if the parents have changed by the time the job resumes. Each
// source resumes in its own way, so where lists may change, both parents and children should be [Keyed].
func Nested[P, PC any, K comparable, T, C any](parents Source[P, PC], key func(P) K, children func(P) Source[T, C]) Source[T, NestedCursor[PC, K, C]] {
	type cursor = NestedCursor[PC, K, C]
	return SourceFunc[T, cursor](func(ctx context.Context, after *cursor, yield func(Item[T, cursor]) bool) (err error) {
		var at cursor
		if after != nil {
			at = cursor{After: after.After, Others: after.Others}
			if after.Inside.At != nil {
				at.Others = append(slices.Clone(at.Others), after.Inside)
			}
		}
		var passed finishers // of parents that had no child left, for the unit whose cursor goes past them
		var past []*entry    // likewise, of the lists of parents that are done
		met := parentKeys[K]{}
		ofParents := within(ctx, nil, at.After)
		scanErr := scanWhole(ofParents, parents, at.After, func(parent Item[P, PC]) (more bool) {
			// A parent that is a batch may have rows that could not be read. They come after its children.
			unread := unreadable(parent.members)
			finished := parent.finished.always(false) // the parent is done even if its last child was left out, or a resume would repeat the others
			report := func() bool {
				at.After, at.Inside = &parent.Cursor, innerCursor[K, C]{}
				passed.add(parent.finished)
				return yield(Item[T, cursor]{Cursor: at, Problems: parent.Problems, hidden: hidden{whole: true, members: unread, finished: passed.take()}})
			}
			if !parent.readable() {
				past = append(past, parent.past...)
				return report()
			} else if len(unread) > 0 {
				finished = nil
			}
			name := key(parent.Value)
			err = met.add(name)
			if err != nil {
				return false
			}
			at.Inside = innerCursor[K, C]{Parent: name}
			if i := slices.IndexFunc(at.Others, func(o innerCursor[K, C]) bool { return o.Parent == at.Inside.Parent }); i >= 0 {
				at.Inside, at.Others = at.Others[i], slices.Delete(slices.Clone(at.Others), i, i+1)
			}
			begun := at.Inside.At
			encoded, _ := codec.Marshal([]K{name}) // the loop refuses a cursor that does not encode
			ofChildren := within(ctx, encoded, begun)
			more, err = scanToLast(ofChildren, children(parent.Value), at.Inside.At, func(child Item[T, C], last bool) bool {
				at.Inside.At = &child.Cursor
				item := Item[T, cursor]{
					Value: child.Value, Cursor: at, Problems: child.Problems, Position: max(parent.Position-1, 0), Size: parent.Size,
					hidden: hidden{whole: true, members: child.members, absent: child.absent, name: func() any { return []any{name, child.identity()} }},
				}
				for i := range item.members {
					item.members[i].row = 0 // the rows of different parents would collide in the report
				}
				passed.add(child.finished)
				if last {
					item.Position = parent.Position
					passed.add(finished)
				}
				item.finished, item.past, past = passed.take(), slices.Concat(past, child.past), nil
				return yield(item)
			})
			if begun != nil && begun == at.Inside.At {
				passed.add(finished)
			}
			at.After = &parent.Cursor
			past = append(append(past, parent.past...), scopeOf(ofChildren).takeEnded()...)
			return more && (len(unread) == 0 || report())
		})
		scopeOf(ctx).end(slices.Concat(past, scopeOf(ofParents).takeEnded())...)
		return cmp.Or(err, scanErr)
	})
}

// parentKeys are those met in one run, up to a number that keeps them to a few megabytes.
type parentKeys[K comparable] map[K]struct{}

func (met parentKeys[K]) add(key K) error {
	if _, twice := met[key]; twice {
		return worker.Permanent(fmt.Errorf("two parents in Nested have the key %v, so their children could not be told apart: give each its own", key))
	}
	if len(met) < 1<<18 {
		met[key] = struct{}{}
	}
	return nil
}

// scanToLast reads one item ahead, to tell yield which is the last. It reports whether it got there.
func scanToLast[T, C any](ctx context.Context, source Source[T, C], after *C, yield func(item Item[T, C], last bool) bool) (bool, error) {
	var held Item[T, C]
	holding, more := false, true
	err := scanWhole(ctx, source, after, func(item Item[T, C]) bool {
		more = !holding || yield(held, false)
		held, holding = item, true
		return more
	})
	if err == nil {
		err = ctx.Err()
	}
	return err == nil && more && (!holding || yield(held, true)), err
}
