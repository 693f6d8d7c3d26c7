package selection

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// Confirmed counts the jobs of a selection that have been dealt with, by any caller.
type Confirmed struct{ Applied, Refused int }

// A confirmation is one caller's pass through a selection.
type confirmation struct {
	plan
	store  *queue.Store
	id     string
	totals []Confirmed // by partition, as last heard
}

// Confirm applies an action to what is left of the selection that was made for it. Ancestors go first, or
// one that awaits its children would carry on when they are cancelled. After an error the totals say how
// far it got.
func Confirm(ctx context.Context, s *queue.Store, action job.Action, id string) (Confirmed, error) {
	c := &confirmation{store: s, id: id, totals: make([]Confirmed, len(s.Partitions))}
	if err := c.readPlan(ctx); err != nil {
		return Confirmed{}, err
	}
	if c.Action != action {
		return Confirmed{}, fmt.Errorf("the question was whether to %s: %w", c.Action, ErrExpired)
	}
	err := c.eachPartition(ctx, c.readTotals) // so that nothing is done unless all of it is there
	for depth := 0; depth < len(c.Slices) && err == nil; depth++ {
		err = c.eachPartition(ctx, func(ctx context.Context, p *queue.Partition) error { return c.applyDepth(ctx, p, depth) })
	}
	if err == nil {
		err = c.eachPartition(ctx, c.readTotals) // another caller may have had the last slices
	}
	sum := Confirmed{Refused: c.Refused}
	for _, t := range c.totals {
		sum.Applied += t.Applied
		sum.Refused += t.Refused
	}
	return sum, err
}

func (c *confirmation) key(p *queue.Partition) string { return p.Key("selection:" + c.id) }

func (c *confirmation) eachPartition(ctx context.Context, do func(context.Context, *queue.Partition) error) error {
	var group errgroup.Group
	for _, p := range c.store.Partitions {
		if c.uses(p) {
			group.Go(func() error { return do(ctx, p) })
		}
	}
	return group.Wait()
}

func (c *confirmation) readPlan(ctx context.Context) error {
	p, err := c.store.PartitionOf(c.id)
	if err != nil {
		return ErrExpired
	}
	text, err := c.store.Redis.HGet(ctx, c.key(p), "plan").Bytes()
	if errors.Is(err, redis.Nil) {
		return ErrExpired
	}
	if err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	return json.Unmarshal(text, &c.plan)
}

func (c *confirmation) readTotals(ctx context.Context, p *queue.Partition) error {
	_, err := c.apply(ctx, p, "", 0, nil) // no slice has this name
	return err
}

func (c *confirmation) applyDepth(ctx context.Context, p *queue.Partition, depth int) error {
	for n := range c.Slices[depth][p.Index] {
		field := sliceField(depth, n)
		packed, err := c.store.Redis.HGet(ctx, c.key(p), field).Bytes()
		if errors.Is(err, redis.Nil) {
			continue // it has been applied
		}
		if err != nil {
			return fmt.Errorf("redis: %w", err)
		}
		stamps, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
		for finished := false; !finished && err == nil; {
			finished, err = c.apply(ctx, p, field, depth, stamps)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type applyRequest struct {
	ID, Slice   string
	Action      job.Action
	Actor       string
	HasAncestor bool   // that is selected too
	Stamps      []byte // the slice, unpacked
}

type applyReply struct {
	Exists, Finished bool
	Confirmed
}

var applyScript = script.New[applyRequest, applyReply](Lua, "apply.lua")

func (c *confirmation) apply(ctx context.Context, p *queue.Partition, field string, depth int, stamps []byte) (finished bool, err error) {
	reply, err := applyScript.Run(ctx, p.Partition, applyRequest{c.id, field, c.Action, queue.Actor(ctx), depth > 0, stamps})
	if err != nil {
		return false, err
	}
	if !reply.Exists {
		return false, ErrExpired
	}
	c.totals[p.Index] = reply.Confirmed
	return reply.Finished, nil
}
