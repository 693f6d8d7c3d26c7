package store

import "context"

// AddIDs adds to one of the job's sets of processed IDs.
func (c *Commit) AddIDs(set string, ids []string) {
	c.write("SADD", untilEnd, "ids:"+set, appendAll(nil, ids)...)
}

// HasIDs reports which of the IDs are in a set.
func (p Progress) HasIDs(ctx context.Context, set string, ids []string) ([]bool, error) {
	return p.redis.SMIsMember(ctx, p.base+"ids:"+set, appendAll(nil, ids)...).Result()
}
