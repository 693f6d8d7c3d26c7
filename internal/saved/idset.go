package saved

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
)

// A set of processed IDs is one plain Redis set, plus a small set for each block of 512 integers that
// has many members. Redis packs such a set at two bytes a member, against fifty in a large one, but a key
// costs as much as six of those: so an integer starts in the plain set, and moves when its block fills.
const (
	blockBits  = 9
	denseBlock = 16
	// trackedBlocks bounds an IntPacker's memory. Forgetting a block only costs space in Redis.
	trackedBlocks = 1 << 17
)

func idsKey(set string) string { return "ids:" + set }

func blockKey(set string, block int64) string {
	return idsKey(set) + "\t" + strconv.FormatInt(block, 10)
}

// SameBlock reports whether two integers can be written by one command.
func SameBlock(a, b int64) bool { return a>>blockBits == b>>blockBits }

func inBlock(id int64) int { return int(id & (1<<blockBits - 1)) }

// AddStrings adds to a set of processed IDs.
func (c *Commit) AddStrings(set string, ids []string) {
	c.add("SADD", untilEnd, idsKey(set), 2, script.Append(nil, ids))
}

// HasStrings reports which of the IDs are in a set.
func (p Progress) HasStrings(ctx context.Context, set string, ids []string) ([]bool, error) {
	return read(ctx, p, func() *redis.BoolSliceCmd {
		return p.redis.SMIsMember(ctx, p.key(idsKey(set)), script.Append(nil, ids)...)
	})
}

// An IntPacker decides where one run's integer IDs go. The zero value is ready to use.
type IntPacker struct {
	loose map[int64][]int64 // block → its members that this run put in the plain set
	dense map[int64]bool
}

// Add adds to a set of processed IDs.
func (k *IntPacker) Add(c *Commit, set string, ids []int64) {
	if k.loose == nil || len(k.loose)+len(k.dense) > trackedBlocks {
		k.loose, k.dense = map[int64][]int64{}, map[int64]bool{}
	}
	var added, moved []any
	for block, members := range byBlock(ids) {
		earlier := k.loose[block]
		if !k.dense[block] && len(earlier)+len(members) < denseBlock {
			k.loose[block], added = append(earlier, members...), script.Append(added, members)
			continue
		}
		delete(k.loose, block)
		k.dense[block], moved = true, script.Append(moved, earlier)
		c.add("SADD", untilEnd, blockKey(set, block), 1, offsets(append(members, earlier...)))
	}
	c.add("SREM", "", idsKey(set), 1, moved)
	c.add("SADD", untilEnd, idsKey(set), 2, added)
}

func byBlock(ids []int64) map[int64][]int64 {
	blocks := make(map[int64][]int64)
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && SameBlock(ids[0], ids[n]) {
			n++
		}
		block := ids[0] >> blockBits
		blocks[block], ids = append(blocks[block], ids[:n]...), ids[n:]
	}
	return blocks
}

func offsets(ids []int64) []any {
	values := make([]any, len(ids))
	for i, id := range ids {
		values[i] = inBlock(id)
	}
	return values
}

// HasInts reports which of the IDs are in a set.
func (p Progress) HasInts(ctx context.Context, set string, ids []int64) (found []bool, err error) {
	err = p.try(ctx, func() (err error) {
		found, err = p.hasInts(ctx, set, ids)
		return err
	})
	return found, err
}

func (p Progress) hasInts(ctx context.Context, set string, ids []int64) ([]bool, error) {
	// The plain set is read first, since a member that a commit moves meanwhile goes from it to a block.
	pipe := p.redis.Pipeline()
	loose := pipe.SMIsMember(ctx, p.key(idsKey(set)), script.Append(nil, ids)...)
	packed := make(map[int64]*redis.BoolSliceCmd)
	for block, members := range byBlock(ids) {
		packed[block] = pipe.SMIsMember(ctx, p.key(blockKey(set, block)), offsets(members)...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	found, read := loose.Val(), make(map[int64]int)
	for i, id := range ids {
		block := id >> blockBits
		found[i] = found[i] || packed[block].Val()[read[block]]
		read[block]++
	}
	return found, nil
}
