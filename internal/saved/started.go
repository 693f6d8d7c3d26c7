package saved

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/script"
)

// SomeStarted returns the IDs of up to n of a step's children, whatever has become of them. It knows of none
// that the first release started.
func (p Progress) SomeStarted(ctx context.Context, step string, n int) ([]string, error) {
	return p.redis.HRandField(ctx, p.key("items:"+step), n).Result()
}

// Started returns the IDs of all of a step's children, oldest first.
func (p Progress) Started(ctx context.Context, step string) (ids []string, _ error) {
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		fields, next, err := p.redis.HScan(ctx, p.key("items:"+step), cursor, "", script.Slice).Result()
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(fields, 2) {
			ids = append(ids, pair[0])
		}
		cursor = next
	}
	// Those that the first release started have no item.
	for page, err := range p.Unfinished(ctx, step) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, page...)
	}
	for offset := int64(0); ; offset += script.Slice {
		ended, err := p.Children(ctx, step, offset, script.Slice)
		if err != nil || len(ended) == 0 {
			slices.Sort(ids)
			return slices.Compact(ids), err
		}
		for _, child := range ended {
			ids = append(ids, child.ID)
		}
	}
}
