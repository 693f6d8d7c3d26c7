package tasks

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// ErrUnfit means that a task cannot be run now until it or its kind is mended.
var ErrUnfit = errors.New("it cannot make its job")

type runNowRequest struct {
	Key      string
	Request  string
	Remember job.Millis
	tick
}

type runNowReply struct {
	ID        string
	Duplicate bool
}

var runNowScript = script.New[runNowRequest, runNowReply](Lua, "run_now.lua")

// RunNow makes a job for a task outside its schedule. For a day, a call with the same idempotency key returns
// that job and makes none.
func RunNow(ctx context.Context, s *queue.Store, key, idempotencyKey string, at time.Time, spec job.Spec) (queue.Enqueued, error) {
	request := job.Digest(key + "\t" + idempotencyKey)
	if spec.Route == "" {
		spec.Route = request // so that a repeat reaches the partition that remembers it
	}
	s.Place(&spec)
	p, _ := s.PartitionOf(spec.ID) // Place made the ID
	reply, err := runNowScript.RunDurably(ctx, p.Partition, runNowRequest{
		key, request, job.MillisIn(24 * time.Hour), tick{job.MillisAt(at), spec.ID, spec.Meta, spec.Payload},
	})
	return queue.Enqueued(reply), err
}
