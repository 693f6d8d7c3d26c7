package queue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type unpinRequest struct {
	Key, Token string
	Share      bool // the caller's job is bound for this partition too
}

// With neither field set, the pin is void.
type unpinReply struct {
	Holder string // the job that holds the key
	Shared bool   // none does, and the caller may use the pin
}

var unpinScript = script.New[unpinRequest, unpinReply](Lua, "unpin.lua")

// unpin looks for a key's holder where a pin leads. If there is none it voids the pin, unless that leads to own.
func (s *Store) unpin(ctx context.Context, key, pin string, own *Partition) (unpinReply, error) {
	digits, token, _ := strings.Cut(pin, " ")
	p := s.numbered(digits)
	if p == nil {
		return unpinReply{}, nil
	}
	return unpinScript.RunDurably(ctx, p.Partition, unpinRequest{key, token, p == own})
}

// pinReview is the least time between two looks at whether a pin is still needed.
const pinReview = 10 * time.Minute

// ReviewPins removes some of the pins whose keys are no longer held, and reports whether more are due.
func (p *Partition) ReviewPins(ctx context.Context) (more bool, err error) {
	const slice = 50
	if len(p.store.Partitions) == 1 {
		return false, nil
	}
	now := p.store.Clock().UnixMilli()
	keys, err := p.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{Key: p.Key("pins:due"), ByScore: true, Start: "-inf", Stop: now, Count: slice}).Result()
	for _, key := range keys {
		err = errors.Join(err, p.reviewPin(ctx, key))
	}
	return len(keys) == slice, err
}

func (p *Partition) reviewPin(ctx context.Context, key string) error {
	pin, err := p.Redis.HGet(ctx, p.Key("pins"), key).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	found, err := p.store.unpin(ctx, key, pin, nil)
	if err != nil {
		return err
	}
	request := pinRequest{Key: key, Expected: pin, LookAgain: job.MillisIn(pinReview), EvenIfFull: true}
	if found.Holder != "" {
		request.Pin = pin
	}
	_, err = pinScript.Run(ctx, p.Partition, request)
	return err
}
