package queue

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/script"
)

// Deleted returns the next of the jobs with saved progress that were deleted in the last day, and the position to
// go on from. Start with "".
func (p *Partition) Deleted(ctx context.Context, after string) (ids []string, position string, _ error) {
	entries, err := p.Redis.XRangeN(ctx, p.Key("deleted"), "("+cmp.Or(after, firstPosition), "+", script.Slice).Result()
	for _, entry := range entries {
		id, _ := entry.Values["job"].(string)
		ids, after = append(ids, id), entry.ID
	}
	return ids, after, err
}
