package iteration

import (
	"context"
	"fmt"
	"math"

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

// Range gives the integers from first to last, both included.
func Range(first, last int64) Source[int64, RangeCursor] {
	return steps(first, last, 1, func(s Span) int64 { return s.First })
}

// Spans cuts the integers from first to last into spans of up to size, such as one for each child of a
// [FanOut].
func Spans(first, last, size int64) Source[Span, RangeCursor] {
	return steps(first, last, size, func(s Span) Span { return s })
}

func steps[T any](first, last, size int64, value func(Span) T) Source[T, RangeCursor] {
	return SourceFunc[T, RangeCursor](func(_ context.Context, after *RangeCursor, yield func(Item[T, RangeCursor]) bool) error {
		if size < 1 {
			return worker.Permanent(fmt.Errorf("the size of a span is %d: it must be at least 1", size))
		}
		next, more := first, first <= last
		if after != nil && after.Last >= first {
			next, more = after.Last+1, after.Last < last
		}
		for more {
			end := last
			if uint64(last-next) >= uint64(size) { // unsigned, since the difference may not fit
				end = next + size - 1
			}
			item := Item[T, RangeCursor]{Value: value(Span{next, end}), Cursor: RangeCursor{end}, Position: count(first, end), Size: count(first, last)}
			next, more = end+1, yield(item) && end < last
		}
		return nil
	})
}

// count is how many integers there are from first to last, or the most that an int64 holds.
func count(first, last int64) int64 { return int64(min(uint64(last-first), math.MaxInt64-1)) + 1 }
