package saved

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// The commands of a commit that act on a step's children.
const (
	spawn          = "SPAWN"  // its values are the ID, fields and payload of each
	pushChildren   = "PUSH"   // the runs and then the jobs of [queue.PackPlain]
	cancelChildren = "CANCEL" // the values of these are IDs
	leaveChildren  = "LEAVE"
)

// Spawn starts children of a step. Each must have been placed. The commit itself creates those that are plain and in
// their parent's partition, and leaves follow-ups for the others. Once one in that partition has been left to the relay,
// so are all that come later, which would overtake it. Spawn is told whether that has happened, and returns the same.
func (c *Commit) Spawn(parent, step string, children []job.Spec, relayed bool) bool {
	var plain []*job.Spec
	var others []any
	for _, child := range children {
		beside := job.PartitionDigits(child.ID) == job.PartitionDigits(parent)
		relayed = relayed || beside && child.Plain == nil
		if beside && !relayed {
			plain = append(plain, &child)
		} else {
			others = append(others, child.ID, child.Meta, child.Payload)
		}
	}
	if plain != nil {
		runs, values := queue.PackPlain(plain, make(script.Span, 1, 1+2*len(plain)))
		values[0] = runs
		c.write(pushChildren, "", step, values...)
	}
	if others != nil {
		c.write(spawn, "", step, others...)
	}
	return relayed
}

// SaveItems writes which item each child is for: its ID, then a [job.Item] as JSON.
func (c *Commit) SaveItems(step string, pairs []any) {
	c.write("HSET", untilExpiry, "items:"+step, pairs...)
}

// CancelChildren asks children to end. They are counted when they have.
func (c *Commit) CancelChildren(step string, ids []string) {
	c.write(cancelChildren, "", step, script.Append(nil, ids)...)
}

// LeaveChildren takes out of the join those of the children that have not ended yet.
func (c *Commit) LeaveChildren(step string, ids []string) {
	c.write(leaveChildren, "", step, script.Append(nil, ids)...)
}

// ForgetDeadline lets a step that has met its deadline set another.
func (c *Commit) ForgetDeadline(step string) { c.write("HDEL", "", "waits", job.DueField+step) }

// A Join is what a fan-out has decided at its deadlines. It is the step's result.
type Join struct {
	Extensions int        `json:"extensions,omitzero"`
	Longer     job.Millis `json:"longer,omitzero"` // the last extension
	Cancels    bool       `json:"cancels,omitzero"`
	Leaves     bool       `json:"leaves,omitzero"`
	Unstarted  bool       `json:"unstarted,omitzero"`
}

// Join reads that of a fan-out.
func (s *Step) Join() (join Join, err error) {
	if s.Result != nil {
		err = json.Unmarshal(s.Result, &join)
	}
	return join, err
}

// Joined converts to a progress.Joined.
type Joined struct {
	Started, Completed, Dead, Cancelled, Unfinished int64
	Unstarted                                       bool
}

// Ended counts the children that have.
func (j Joined) Ended() int64 { return j.Completed + j.Dead + j.Cancelled }

// Joined counts a step's children by how they ended.
func (p Progress) Joined(ctx context.Context, step *Step) (Joined, error) {
	fields, err := read(ctx, p, func() *redis.MapStringStringCmd { return p.redis.HGetAll(ctx, p.key("joined:"+step.Name)) })
	if err != nil {
		return Joined{}, err
	}
	count := func(state job.State) int64 {
		n, _ := strconv.ParseInt(fields[string(state)], 10, 64) // HINCRBY wrote it, or it is missing
		return n
	}
	join, err := step.Join()
	joined := Joined{Started: step.Spawned, Completed: count(job.Completed), Dead: count(job.Dead), Cancelled: count(job.Cancelled), Unstarted: join.Unstarted}
	if err == nil && join.Leaves {
		joined.Unfinished, err = read(ctx, p, func() *redis.IntCmd { return p.redis.HLen(ctx, p.key("unfinished:"+step.Name)) })
	}
	return joined, err
}

// Outstanding counts the children that have not ended.
func (p Progress) Outstanding(ctx context.Context) (int, error) {
	n, err := read(ctx, p, func() *redis.IntCmd { return p.redis.HLen(ctx, p.key("children")) })
	return int(n), err
}

// SomeChildren returns the IDs of up to n children that have not ended.
func (p Progress) SomeChildren(ctx context.Context, n int) ([]string, error) {
	ids, err := read(ctx, p, func() *redis.StringSliceCmd { return p.redis.HRandField(ctx, p.key("children"), n) })
	slices.Sort(ids)
	return ids, err
}

// Unfinished yields, a page at a time and each once, the IDs of the children that a step still waits for, and of
// those that it has left.
func (p Progress) Unfinished(ctx context.Context, step string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		seen := map[string]bool{}
		for _, key := range []string{"children", "unfinished:" + step} { // the order in which a child passes through them
			for cursor, more := uint64(0), true; more; more = cursor != 0 {
				var page *redis.ScanCmd
				err := p.try(ctx, func() error {
					page = p.redis.HScan(ctx, p.key(key), cursor, "", script.Slice)
					return page.Err()
				})
				if err != nil {
					yield(nil, err)
					return
				}
				var fields []string
				fields, cursor = page.Val()
				if ids := unseenChildren(fields, step, seen); ids != nil && !yield(ids, nil) {
					return
				}
			}
		}
	}
}

// unseenChildren picks a step's from fields and values, each of which is two counts and the name of a step.
func unseenChildren(fields []string, step string, seen map[string]bool) (ids []string) {
	for pair := range slices.Chunk(fields, 2) {
		id, words := pair[0], strings.SplitN(pair[1], " ", 3)
		if words[len(words)-1] == step && !seen[id] {
			seen[id] = true
			ids = append(ids, id)
		}
	}
	return ids
}

// A Child is how one child ended.
type Child struct {
	ID       string    `json:"id"`
	State    job.State `json:"state"`
	Error    string    `json:"error"`
	Result   string    `json:"-"`
	job.Item `json:"-"`
}

// Children returns a page of a step's children, in the order that they ended.
func (p Progress) Children(ctx context.Context, step string, offset, limit int64) ([]Child, error) {
	lines, err := p.redis.LRange(ctx, p.key("outcomes:"+step), offset, offset+limit-1).Result()
	results := make([]string, len(lines))
	for i, line := range lines {
		lines[i], results[i], _ = strings.Cut(line, "\n")
	}
	children, err := codec.DecodeEach[Child](lines, err)
	if err != nil || len(children) == 0 {
		return children, err
	}
	ids := make([]string, len(children))
	for i, child := range children {
		ids[i] = child.ID
	}
	items, err := p.Items(ctx, step, ids)
	if err != nil {
		return nil, err
	}
	for i := range children {
		children[i].Result, children[i].Item = results[i], items[i]
	}
	return children, nil
}

// Items returns the item of each of a step's children. It is zero for one that the first release started.
func (p Progress) Items(ctx context.Context, step string, ids []string) ([]job.Item, error) {
	texts, err := p.partition.Fields(ctx, p.within+"items:"+step, ids)
	for i, text := range texts {
		texts[i] = cmp.Or(text, "{}")
	}
	return codec.DecodeEach[job.Item](texts, err)
}
