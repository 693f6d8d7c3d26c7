package saved

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
)

// A loop keeps what it knows of its lists in two hashes that the release before never reads: the
// fingerprint of each list that it is in, and a roster of their items. Package iteration gives them meaning.
func fingerprintsKey(step string) string { return "fingerprints:" + step }
func rosterKey(step string) string       { return "roster:" + step }

// SaveFingerprint writes one of a step's fingerprints.
func (c *Commit) SaveFingerprint(step, name string, fingerprint []byte) {
	c.write("HSET", untilEnd, fingerprintsKey(step), name, fingerprint)
}

// SaveRoster writes a piece of a step's roster.
func (c *Commit) SaveRoster(step, name string, piece []byte) {
	c.write("HSET", untilEnd, rosterKey(step), name, piece)
}

// ForgetLists removes fingerprints and pieces of the roster.
func (c *Commit) ForgetLists(step string, fingerprints, pieces []string) {
	c.add("HDEL", "", fingerprintsKey(step), 1, script.Append(nil, fingerprints))
	c.add("HDEL", "", rosterKey(step), 1, script.Append(nil, pieces))
}

// ForgetAllLists removes all of both.
func (c *Commit) ForgetAllLists(step string) {
	c.write("UNLINK", "", fingerprintsKey(step))
	c.write("UNLINK", "", rosterKey(step))
}

// Fingerprints returns those of a step by name.
func (p Progress) Fingerprints(ctx context.Context, step string) (all map[string]string, err error) {
	err = p.try(ctx, func() error {
		all = make(map[string]string)
		fields := p.redis.HScan(ctx, p.key(fingerprintsKey(step)), 0, "", 1000).Iterator()
		for pair := range slices.Chunk(slices.Collect(fields.Vals(ctx)), 2) {
			all[pair[0]] = pair[1]
		}
		return fields.Err()
	})
	return all, err
}

// Roster returns a piece of a step's roster, or "".
func (p Progress) Roster(ctx context.Context, step, name string) (string, error) {
	return read(ctx, p, func() *redis.StringCmd { return p.redis.HGet(ctx, p.key(rosterKey(step)), name) })
}
