package iteration

import "context"

// A SliceCursor is a position in a slice.
type SliceCursor struct {
	Done int `json:"done"`
}

// Slice gives the elements of a slice, and resumes by index. If a later run is given other elements, or
// the same in another order, the job fails and keeps its progress; one that only has more at its end carries
// on. For a list that may change, such as the result of a query, use [Keyed].
//
// Elements are compared by their data as it was before the first unit, exported or not. Functions and
// channels are left out, as is what a lock guards.
func Slice[T any](values []T) Source[T, SliceCursor] {
	return SourceFunc[T, SliceCursor](func(ctx context.Context, after *SliceCursor, yield func(Item[T, SliceCursor]) bool) error {
		start := 0
		if after != nil {
			start = after.Done
		}
		list := newList[T](ctx, after, "Slice", "Keyed")
		if err := list.enter(ctx, PageCursor{Done: start}, values); err != nil {
			return err
		}
		item := Item[T, SliceCursor]{Size: int64(len(values))}
		for i := start; i < len(values); i++ {
			item.Value, item.Cursor.Done, item.Position = values[i], i+1, int64(i+1)
			if !yield(item) {
				return nil
			}
		}
		list.end()
		return nil
	})
}
