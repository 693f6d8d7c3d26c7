package segment

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/checkpoint"
)

// Check reports a missing segment, so that a resume does no work for a file that
// cannot be finished. It lists the segments, and reads none.
func (f File) Check(ctx context.Context, state State) error {
	return retry(ctx, func() error {
		_, _, missing := f.chain(ctx, state)
		if !errors.Is(missing, ErrDamaged) {
			return missing
		}
		current, err := f.current(ctx)
		if err != nil || current.Version != state.Replaces {
			return err // the file may be finished and its segments cleared, which Publish finds out
		}
		return missing
	})
}

// chain returns the segments of a State in order, and all that is under the Prefix by key.
func (f File) chain(ctx context.Context, state State) (parts []checkpoint.Object, stored map[string]checkpoint.Object, err error) {
	stored = map[string]checkpoint.Object{}
	for obj, err := range f.Bucket.List(ctx, f.Prefix) {
		if err != nil {
			return nil, nil, err
		}
		key, _, _ := strings.Cut(strings.TrimPrefix(obj.Name, f.Prefix), after)
		stored[key] = obj
	}
	parts = make([]checkpoint.Object, state.Segments)
	for i, token := len(parts)-1, state.Last; i >= 0; i-- {
		key := segmentKey(i, token)
		obj, ok := stored[key]
		if !ok {
			return nil, nil, fmt.Errorf("%w: segment %d of %d is not under %s", ErrDamaged, i+1, len(parts), f.Prefix)
		}
		parts[i], token = obj, strings.TrimPrefix(obj.Name, f.Prefix+key+after)
	}
	return parts, stored, nil
}
