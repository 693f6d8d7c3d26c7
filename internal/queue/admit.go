package queue

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Receipts let jobs that wait outside Redis be offered any number of times and created once. The steps
// are with sqlstore's Relay.

// ReceiptFence returns a number that changes whenever receipts are dropped.
func (p *Partition) ReceiptFence(ctx context.Context) (int64, error) {
	fence, err := p.Redis.HGet(ctx, p.Key("meta"), "receipt_fence").Int64()
	if errors.Is(err, redis.Nil) {
		return 0, nil
	}
	return fence, err
}

type admitRequest struct {
	Fence script.Digits
	Jobs  []offeredJob
}

type offeredJob struct {
	newJob
	Created script.Digits // the time in its ID
}

type admitReply struct{ All bool }

var admitScript = script.New[admitRequest, admitReply](Lua, "admit.lua")

// Admit enqueues those of the jobs that have no receipt, and gives them one. It reports false if
// some have none, as when the fence has moved.
func (p *Partition) Admit(ctx context.Context, fence int64, specs []job.Spec) (bool, error) {
	request := admitRequest{Fence: script.Digits(fence)}
	for _, spec := range specs {
		meta, err := p.pinned(ctx, spec.ID, spec.Meta, false)
		if err != nil {
			return false, err
		}
		request.Jobs = append(request.Jobs, offeredJob{newJob{spec.ID, meta, spec.Payload}, script.Digits(job.CreatedAt(spec.ID).UnixMilli())})
	}
	reply, err := admitScript.Run(ctx, p.Partition, request)
	return reply.All, err
}
