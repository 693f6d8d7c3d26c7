package saved

import "context"

// A loop that looks for duplicates keeps, by the digest of each key, the row that first had it.
func firstsKey(step string) string { return "firsts:" + step }

// AddFirsts adds to a step's.
func (c *Commit) AddFirsts(step string, rows map[string]int64) {
	values := make([]any, 0, 2*len(rows))
	for digest, row := range rows {
		values = append(values, digest, row)
	}
	c.add("HSET", untilEnd, firstsKey(step), 2, values)
}

// ForgetFirsts removes all of a step's.
func (c *Commit) ForgetFirsts(step string) { c.write("UNLINK", "", firstsKey(step)) }

// Firsts returns the row of each digest, in digits, or "".
func (p Progress) Firsts(ctx context.Context, step string, digests []string) (rows []string, err error) {
	err = p.try(ctx, func() (err error) {
		rows, err = p.partition.Fields(ctx, p.within+firstsKey(step), digests)
		return err
	})
	return rows, err
}
