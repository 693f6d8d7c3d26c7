package queue

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// tagPlaces are those in which a tag can outlast its jobs: see lib/erase_places.lua.
var tagPlaces = []string{"outboxes", "parents", "incidents", "gates", "rates"}

// keepAll leaves trimming to the workers, who know the fleet's retention.
var keepAll = Retention{DeadAge: 100 * 365 * 24 * time.Hour, DeadCount: math.MaxInt32, CompletedBytes: 1 << 50}

// maxSettlings keeps other people's deletions from holding an erasure for ever. Its own take three, and one more for
// each level of a family that the first release started.
const maxSettlings = 20

type clearRequest struct {
	Tag     string
	Length  job.Millis
	AskedBy job.Millis // zero for now
	Places  []string
}

type clearReply struct {
	WasMarked          bool
	Now                job.Millis
	Clearing, Sweeping bool
}

var clearScript = script.New[clearRequest, clearReply](Lua, "erase_clear.lua")

// MarkTag begins or ends the erasure of a tag in every partition.
func (s *Store) MarkTag(ctx context.Context, tag string, erasing bool) error {
	request := clearRequest{Tag: tag}
	if erasing {
		request.Length = job.MillisIn(tagMarkLength)
	}
	_, err := gather(ctx, s, func(p *Partition) ([]clearReply, error) {
		_, err := clearScript.Run(ctx, p.Partition, request)
		return nil, err
	})
	return err
}

// Settle does the maintenance that deletions have left, with or without workers.
func (s *Store) Settle(ctx context.Context, tag string) error {
	for i := range maxSettlings {
		cleared, err := s.relayAndClear(ctx, tag, nil)
		idle := !slices.ContainsFunc(cleared, func(c clearing) bool { return c.worked })
		if err != nil || idle && i > 0 { // the first may have left a cascade's messages
			return err
		}
	}
	return nil
}

// ClearTag removes what is left of a tag that no job has. It reports false if the tag's mark lapsed meanwhile, and
// then must be called again.
func (s *Store) ClearTag(ctx context.Context, tag string) (whole bool, _ error) {
	cleared, err := s.relayAndClear(ctx, tag, tagPlaces)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(cleared, func(c clearing) bool { return c.lapsed }), s.Settle(ctx, tag)
}

type clearing struct{ worked, lapsed bool }

func (s *Store) relayAndClear(ctx context.Context, tag string, places []string) ([]clearing, error) {
	_, err := gather(ctx, s, func(p *Partition) ([]clearing, error) { return nil, p.relayBacklog(ctx) })
	if err != nil {
		return nil, err
	}
	return gather(ctx, s, func(p *Partition) ([]clearing, error) {
		c, err := p.clear(ctx, tag, places)
		return []clearing{c}, err
	})
}

// clear sweeps until the places, and those that were asked for before them, are clear.
func (p *Partition) clear(ctx context.Context, tag string, places []string) (c clearing, _ error) {
	request := clearRequest{Tag: tag, Length: job.MillisIn(tagMarkLength), Places: places}
	for {
		reply, err := clearScript.Run(ctx, p.Partition, request)
		if request.AskedBy == 0 {
			request.AskedBy, request.Places = reply.Now, nil
		} else if !reply.WasMarked {
			c.lapsed = true
		}
		if err != nil || !reply.Clearing && !reply.Sweeping {
			return c, err
		}
		c.worked = c.worked || reply.Clearing
		if _, err := p.Sweep(ctx, keepAll); err != nil {
			return c, err
		}
	}
}

// relayBacklog delivers the follow-ups that the partition has now. Unlike Relay it ends on a busy fleet, and waits
// for another relay that is at work.
func (p *Partition) relayBacklog(ctx context.Context) error {
	names, err := p.Redis.SMembers(ctx, p.Key("outboxes")).Result()
	for _, name := range names {
		if to := p.store.numbered(name); to != nil && err == nil {
			err = p.relayBacklogTo(ctx, to, name)
		}
	}
	return err
}

func (p *Partition) relayBacklogTo(ctx context.Context, to *Partition, name string) error {
	outbox := p.Key("outbox:" + name)
	newest, err := p.Redis.XRevRangeN(ctx, outbox, "+", "-", 1).Result()
	for waiting := newest; len(waiting) > 0 && err == nil; {
		if _, err = p.relayTo(ctx, to, name); err == nil {
			waiting, err = p.undelivered(ctx, to, outbox, newest[0].ID)
		}
	}
	return err
}

// undelivered returns the next entry of an outbox that is yet to be delivered, up to a position.
func (p *Partition) undelivered(ctx context.Context, to *Partition, outbox, last string) ([]redis.XMessage, error) {
	position, err := to.inboxPosition(ctx, p)
	if err != nil {
		return nil, err
	}
	return p.Redis.XRangeN(ctx, outbox, "("+position, last, 1).Result()
}
