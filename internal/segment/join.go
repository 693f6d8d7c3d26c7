package segment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/baton/baton/checkpoint"
)

// Group cuts parts into the runs that one Compose of the bucket should take.
func Group(bucket checkpoint.Bucket, parts []checkpoint.Object) [][]checkpoint.Object {
	if grouper, ok := bucket.(checkpoint.Grouper); ok {
		return grouper.Group(parts)
	}
	return slices.Collect(slices.Chunk(parts, checkpoint.MaxCompose))
}

// reduce joins the segments, level by level, until one Compose can take them.
// A joined part is named by the segments that it holds, so those of an earlier
// attempt are found and not made again, however that attempt grouped them.
func (f File) reduce(ctx context.Context, state State, pause func() error) ([]checkpoint.Object, error) {
	parts, stored, err := f.chain(ctx, state)
	if err != nil {
		return nil, err
	}
	bounds := make([]int, len(parts)+1) // part i holds the segments from bounds[i] up to bounds[i+1]
	for i := range bounds {
		bounds[i] = i
	}
	for groups := Group(f.Bucket, parts); len(groups) > 1; groups = Group(f.Bucket, parts) {
		if len(groups) >= len(parts) {
			return nil, fmt.Errorf("%w: the store's Group joins none of %d parts", fs.ErrInvalid, len(parts))
		}
		rest := bounds
		parts, bounds = nil, []int{0}
		for _, group := range groups {
			name := fmt.Sprintf("joined-%s-%d-to-%d", state.Last, rest[0], rest[len(group)])
			part, done := stored[name]
			if len(group) == 1 {
				part = group[0]
			} else if !done {
				part, err = f.join(ctx, f.Prefix+name, group, pause)
			}
			if err != nil {
				return nil, halt{err}
			}
			rest = rest[len(group):]
			parts, bounds = append(parts, part), append(bounds, rest[0])
		}
	}
	return parts, nil
}

func (f File) join(ctx context.Context, name string, group []checkpoint.Object, pause func() error) (part checkpoint.Object, err error) {
	err = retry(ctx, func() error {
		part, err = f.Bucket.Compose(ctx, name, group, checkpoint.WriteOptions{IfVersion: checkpoint.Absent, Scratch: f.Prefix})
		if errors.Is(err, checkpoint.ErrChanged) { // perhaps by an attempt whose reply was lost
			part, err = f.Bucket.Stat(ctx, name)
		}
		if errors.Is(err, checkpoint.ErrChecksum) {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return err
	})
	if err != nil {
		return part, err
	}
	return part, pause()
}
