package queue

import (
	"context"
	"errors"
)

// Relayed is what one slice of relaying left.
type Relayed struct {
	More    bool
	Skipped bool // a partition that has just failed was not tried
}

// Relay delivers one slice of each of the partition's outboxes. Any number of workers may do so at once.
func (p *Partition) Relay(ctx context.Context) (r Relayed, err error) {
	names, err := p.Redis.SMembers(ctx, p.Key("outboxes")).Result()
	for _, name := range names {
		to := p.store.numbered(name) // nil only by a damaged record
		switch {
		case to == nil:
		case to != p && to.FailedLately():
			r.Skipped = true
		default:
			busy, failure := p.relayTo(ctx, to, name)
			r.More, err = r.More || busy, errors.Join(err, failure)
		}
	}
	return r, err
}

func (p *Partition) relayTo(ctx context.Context, to *Partition, name string) (more bool, err error) {
	position, err := to.inboxPosition(ctx, p)
	if err != nil {
		return false, err
	}
	entries, err := p.readOutbox(ctx, name, position)
	if err != nil {
		return false, err
	}
	if len(entries) > 0 {
		position, err = to.deliver(ctx, p, position, entries)
		if err != nil || position == "" { // another relay is at work, and two would only read everything twice
			return false, err
		}
	}
	trimming, err := p.trimOutbox(ctx, name, position, to != p)
	return trimming || len(entries) > 0, err
}
