package iteration

import (
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

// A RangeCursor is a position among integers.
type RangeCursor struct {
	Last int64 `json:"last"`
}

// A Span is the integers from First to Last, both included.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Range gives the integers from first to last, both included. A later run may have other bounds, and goes on
// after the last integer that is done. It fails if first is then lower, since that would skip some.
func Range(first, last int64) Source[int64, RangeCursor] {
	return steps(first, last, 1, func(s Span) int64 { return s.First })
}

// Spans cuts the integers from first to last into spans of up to size, such as one for each child of a
// [FanOut]. A later run may have another last. With another first or size, it fails and keeps its progress.
func Spans(first, last, size int64) Source[Span, RangeCursor] {
	return steps(first, last, size, func(s Span) Span { return s })
}

func steps[T any](first, last, size int64, value func(Span) T) Source[T, RangeCursor] {
	return SourceFunc[T, RangeCursor](func(ctx context.Context, after *RangeCursor, yield func(Item[T, RangeCursor]) bool) error {
		if size < 1 {
			return worker.Permanent(fmt.Errorf("the size of a span is %d: it must be at least 1", size))
		}
		if first > last {
			return nil
		}
		leave, err := enterRange(ctx, after, first, size)
		if err != nil {
			return err
		}
		next, more := first, true
		if after != nil && after.Last >= first {
			next, more = after.Last+1, after.Last < last
		}
		for more {
			end := last
			if uint64(last-next) >= uint64(size) { // unsigned, since the difference may not fit
				end = next + size - 1
			}
			item := Item[T, RangeCursor]{Value: value(Span{next, end}), Cursor: RangeCursor{end}, Position: count(first, end), Size: count(first, last)}
			if !yield(item) {
				return nil
			}
			next, more = end+1, end < last
		}
		leave()
		return nil
	})
}

// enterRange fails if a range has changed so that it would skip an integer, or give two spans one [Key].
// Otherwise it puts the range on record, until leave is called.
func enterRange(ctx context.Context, after *RangeCursor, first, size int64) (leave func(), err error) {
	s := scopeOf(ctx)
	if s == nil {
		return func() {}, nil
	}
	e, changed, err := s.find(ctx, visit{cursor: reflect.TypeFor[RangeCursor](), midway: after != nil}, func(old fingerprint) bool {
		return old.Size == size && (old.First == first || size == 1 && (after == nil || old.First < first))
	})
	if err != nil {
		return nil, err
	}
	if changed != nil {
		return nil, fmt.Errorf("its range began at %d in steps of %d, and now begins at %d in steps of %d. Its progress is kept: "+
			"restore those and retry the job, or restart it. Bounds that come from a Step stay the same", changed.First, changed.Size, first, size)
	}
	// A range that now starts later has changed only if that leaves a gap after the cursor.
	if !e.stored || e.First != first && (after == nil || first-1 > after.Last) {
		e.fingerprint = fingerprint{First: first, Size: size, Since: e.Since}
		if size == 1 { // each integer is its own key
			s.fingerprints.commitWithCursor(e)
		} else {
			err = s.fingerprints.commit(e, func(*run.Commit) {})
		}
	}
	return func() { s.end(e) }, err
}

// count is how many integers there are from first to last, or the most that an int64 holds.
func count(first, last int64) int64 { return int64(min(uint64(last-first), math.MaxInt64-1)) + 1 }
