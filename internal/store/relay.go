package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	readOutboxScript = link("read_outbox")
	deliverScript    = link("deliver")
	trimOutboxScript = link("trim_outbox")
)

// redeliveryWindow is how long a message outlives its delivery to another partition. A failover there
// rolls back that partition's position along with the message's effect, and it is delivered again.
const redeliveryWindow = 5 * time.Minute

// Relayed is what one slice of relaying left.
type Relayed struct {
	More    bool
	Skipped bool // a partition that has just failed was not tried
}

// Relay delivers one slice of each of the partition's outboxes. Any number of workers may do so at once.
func (p *Partition) Relay(ctx context.Context) (r Relayed, err error) {
	names, err := p.store.Redis.SMembers(ctx, p.key("outboxes")).Result()
	for _, name := range names {
		to := p.store.numbered(name) // nil only by a damaged record
		switch {
		case to == nil:
		case to != p && to.failedLately():
			r.Skipped = true
		default:
			busy, failure := p.relayTo(ctx, to, name)
			r.More, err = r.More || busy, errors.Join(err, failure)
		}
	}
	return r, err
}

func (p *Partition) relayTo(ctx context.Context, to *Partition, name string) (more bool, err error) {
	source := strconv.Itoa(p.Index)
	position, err := p.store.Redis.HGet(ctx, to.key("inbox"), source).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		to.failedAt.Store(time.Now().UnixMilli())
		return false, err
	}
	position = cmp.Or(position, "0-0")
	entries, err := replyOf(p.run(ctx, readOutboxScript, name, position))
	if err != nil {
		return false, err
	}
	if len(entries) > 0 {
		if err := to.pinChildren(ctx, entries); err != nil {
			return false, err
		}
		position, err = to.run(ctx, deliverScript, append([]any{source, position}, entries...)...).Text()
		if err != nil || position == "" { // another relay is at work, and two would only read everything twice
			return false, err
		}
	}
	keep := redeliveryWindow
	if to == p {
		keep = 0
	}
	trimming, err := p.run(ctx, trimOutboxScript, name, position, keep.Milliseconds()).Bool()
	return trimming || len(entries) > 0, err
}

// pinChildren pins the idempotency keys of the children that an outbox's entries start.
func (p *Partition) pinChildren(ctx context.Context, entries reply) (err error) {
	if len(p.store.Partitions) == 1 {
		return nil
	}
	for entry := range slices.Chunk(entries, 3) {
		var message map[string]string
		if text := entry.text(1); !strings.Contains(text, `\"once\":`) || json.Unmarshal([]byte(text), &message) != nil || message["type"] != "spawn" {
			continue
		}
		if message["job"], err = p.pinned(ctx, message["to"], message["job"], true); err != nil {
			return err
		}
		entry[1] = encode(message)
	}
	return nil
}
