package store

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	sweepScript      = link("sweep")
	deliverScript    = link("deliver")
	trimOutboxScript = link("trim_outbox")
	leftoversScript  = link("leftovers")
)

// Sweep does one slice of the partition's chores: expiry, trimming the dead set, removing finished
// jobs' keys, cascades and reviewing gates. It returns the dead jobs that it removed.
func (p *Partition) Sweep(ctx context.Context, deadAge time.Duration, deadCount int) (trimmed []Casualty, more bool, err error) {
	n := len(p.store.Partitions)
	r, err := replyOf(p.run(ctx, sweepScript, int64(MillisIn(deadAge)), (deadCount+n-1)/n))
	if err != nil {
		return nil, false, err
	}
	return casualties(r.list(1)), r.bool(0), nil
}

// redeliveryWindow is how long a message outlives its delivery to another partition. A failover there
// rolls back that partition's position along with the message's effect, and it is delivered again.
const redeliveryWindow = 5 * time.Minute

// Relay delivers one slice of each of the partition's outboxes. Any number of workers may do so at once.
func (p *Partition) Relay(ctx context.Context) (more bool, err error) {
	names, err := p.store.Redis.SMembers(ctx, p.key("outboxes")).Result()
	for _, name := range names {
		index, _ := strconv.Atoi(name)
		if to := p.store.Partitions[index]; to == p || !to.failedLately() {
			busy, failure := p.relayTo(ctx, to, name)
			more, err = more || busy, errors.Join(err, failure)
		}
	}
	return more, err
}

func (p *Partition) relayTo(ctx context.Context, to *Partition, name string) (more bool, err error) {
	source := strconv.Itoa(p.Index)
	position, err := p.store.Redis.HGet(ctx, to.key("inbox"), source).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		to.failedAt.Store(time.Now().UnixMilli())
		return false, err
	}
	position = cmp.Or(position, "0-0")
	messages, err := p.store.Redis.XRangeN(ctx, p.key("outbox:"+name), "("+position, "+", MaxOutcomes).Result()
	if err != nil {
		return false, err
	}
	if len(messages) > 0 {
		args, size := []any{source, position, nil}, 0
		for _, message := range messages {
			payload, _ := message.Values["payload"].(string)
			args, position = append(args, message.Values["message"], payload), message.ID
			if size += len(payload); size > MaxArgs {
				break
			}
		}
		args[2] = position
		// Trimming waits for the next round, which reads how far delivery really got.
		return true, to.run(ctx, deliverScript, args...).Err()
	}
	keep := redeliveryWindow
	if to == p {
		keep = 0
	}
	trimmed, err := p.run(ctx, trimOutboxScript, name, position, keep.Milliseconds()).Int()
	return trimmed > 0, err
}

// Leftovers lends out some of the outside objects that ended jobs left behind. One that is not reported
// as Swept is lent out again after retry.
func (p *Partition) Leftovers(ctx context.Context, retry time.Duration) ([]string, error) {
	return p.run(ctx, leftoversScript, retry.Milliseconds()).StringSlice()
}

// Swept forgets a leftover.
func (p *Partition) Swept(ctx context.Context, leftover string) error {
	return p.store.Redis.ZRem(ctx, p.key("leftovers"), leftover).Err()
}
