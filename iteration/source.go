package iteration

import (
	"context"
	"slices"

	"github.com/baton/baton/progress"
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
//
// To change or leave out the items of another source, use [Map] and [Filter]. A source that rebuilds those
// of [Batches], [Keyed] or [Unprocessed] by hand is refused, since they stand for more than these fields.
type Item[T, C any] struct {
	Value  T
	Cursor C // means that everything up to and including this item is done

	// Row is the item's number in the report. By default items are counted from 1.
	Row int64
	// Problems says that the item could not be read. It is reported, and the loop's function is not called.
	Problems []progress.RowError
	// Position out of Size is how far the source has come, in any measure.
	Position, Size int64

	hidden
}

// hidden is the part of an item that only Baton's sources set. A guard notices if it is lost.
type hidden struct {
	whole bool // a source that calls requireWhole made it
	// members are the rows that a batch stands for.
	members []member
	// finished is called once the unit has succeeded or been rejected.
	finished finisher
	// past are the fingerprints that no resume from this item's cursor will need.
	past []*entry
	// absent are the wanted columns that its file lacks, if it is from one.
	absent *[]string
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

// unreadable returns those of a batch's members that could not be read.
func unreadable(members []member) []member {
	return slices.DeleteFunc(slices.Clone(members), func(m member) bool { return len(m.problems) == 0 })
}

// A finisher records an item as done, along with the unit that ctx belongs to. If [Filter] left the
// item out, that is the next unit to run.
type finisher func(ctx context.Context, leftOut bool)

// always returns a finisher that passes this leftOut to f, whatever it is given.
func (f finisher) always(leftOut bool) finisher {
	if f == nil {
		return nil
	}
	return func(ctx context.Context, _ bool) { f(ctx, leftOut) }
}

// finishers collects the finishers of several items, to be called with one unit.
type finishers []finisher

func (f *finishers) add(finished finisher) {
	if finished != nil {
		*f = append(*f, finished)
	}
}

// take returns a finisher that calls all that were added, or nil, and starts afresh.
func (f *finishers) take() finisher {
	all := *f
	*f = nil
	if all == nil {
		return nil
	}
	return func(ctx context.Context, leftOut bool) {
		for _, finished := range all {
			finished(ctx, leftOut)
		}
	}
}
