package iteration

import (
	"context"
	"fmt"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A Source gives items of type T in an order that a cursor of type C can resume. A cursor is stored as
// JSON, and one that would not come back the same is an error at the first item.
type Source[T, C any] interface {
	// Scan calls yield for each item after the cursor, or from the start if that is nil. When yield
	// returns false it returns nil. It must not change a value or a cursor that it has yielded.
	// Its context ends as soon as the job is asked to stop.
	Scan(ctx context.Context, after *C, yield func(Item[T, C]) bool) error
}

// A SourceFunc is a function that is a [Source].
type SourceFunc[T, C any] func(ctx context.Context, after *C, yield func(Item[T, C]) bool) error

// Scan calls f.
func (f SourceFunc[T, C]) Scan(ctx context.Context, after *C, yield func(Item[T, C]) bool) error {
	return f(ctx, after, yield)
}

// An Item is one value of a source. Only Value and Cursor are required.
type Item[T, C any] struct {
	Value  T
	Cursor C // means that everything up to and including this item is done

	// Row is the item's number in the report. By default items are counted from 1.
	Row int64
	// Problems says that the item could not be read. It is reported, and the loop's function is not called.
	Problems []progress.RowError
	// Position out of Size is how far the source has come, in any measure.
	Position, Size int64

	// members are the rows that a batch stands for.
	members []member
	// finished is called with the unit's context once the unit has succeeded or been rejected.
	finished func(context.Context)
	// name, if set, says which item this is where its cursor does not.
	name func() any
}

// identity returns what tells the item from every other, whatever came before it.
func (i *Item[T, C]) identity() any {
	if i.name != nil {
		return i.name()
	}
	return &i.Cursor
}

// readable reports whether the item has anything to work on.
func (i *Item[T, C]) readable() bool {
	return len(i.Problems) == 0 && (i.members == nil || hasReadable(i.members))
}

type member struct {
	row      int64
	problems []progress.RowError // it could not be read, and is not in the batch
	rejected []progress.RowError
}

// A SliceCursor is a position in a slice.
type SliceCursor struct {
	Done int `json:"done"`
}

// Slice gives the elements of a slice, which must be the same in every run of the job.
func Slice[T any](values []T) Source[T, SliceCursor] {
	return SourceFunc[T, SliceCursor](func(_ context.Context, after *SliceCursor, yield func(Item[T, SliceCursor]) bool) error {
		start := 0
		if after != nil {
			start = after.Done
		}
		if start > len(values) {
			return worker.Permanent(fmt.Errorf("%d elements are done, and the slice now has only %d", start, len(values)))
		}
		for i := start; i < len(values); i++ {
			if !yield(Item[T, SliceCursor]{Value: values[i], Cursor: SliceCursor{i + 1}, Position: int64(i + 1), Size: int64(len(values))}) {
				break
			}
		}
		return nil
	})
}
