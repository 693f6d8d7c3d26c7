package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Holdings count the slots that each tenant holds, by [HolderName].
type Holdings map[string]int

// HolderName stands for a tenant in what outlives its jobs.
func HolderName(tenant string) string { return job.Digest(tenant)[:12] }

// A Promise tells other workers that one has asked a loop to give its slot to a job. So one waiter displaces one
// loop, and shares are right before that worker's next heartbeat.
type Promise struct {
	Worker   string
	Number   int // among that worker's: see [WorkerInfo.Promises]
	Waiter   string
	From, To string // holders
}

// Shares are who holds the slots of some workers. The first partition keeps them for the whole fleet.
type Shares struct {
	Held     Holdings
	Promised map[string]bool // the IDs of waiters

	version int64
}

// Shares counts the slots of the workers that serve any of a worker's queues, with its own as it gives them.
func (s *Store) Shares(ctx context.Context, own *WorkerInfo) (Shares, error) {
	p := s.Partitions[0]
	version, err := p.Redis.HGet(ctx, p.Key("meta"), "promises").Int64()
	if err != nil && !errors.Is(err, redis.Nil) {
		return Shares{}, err
	}
	promises, err := codec.DecodeEach[Promise](p.unlapsed(ctx, "promises"))
	if err != nil {
		return Shares{}, err
	}
	workers, err := p.workers(ctx)
	if err != nil {
		return Shares{}, err
	}

	shares := Shares{Held: Holdings{}, Promised: map[string]bool{}, version: version}
	counted := map[string]int{} // how many promises each worker's figures include
	workers = append(slices.DeleteFunc(workers, func(w WorkerInfo) bool { return w.ID == own.ID }), *own)
	for _, w := range workers {
		if slices.ContainsFunc(w.Queues, func(queue string) bool { return slices.Contains(own.Queues, queue) }) {
			counted[w.ID] = w.Promises
			for holder, slots := range w.Holdings {
				shares.Held[holder] += slots
			}
		}
	}
	for _, promise := range promises {
		shares.Promised[promise.Waiter] = true
		if included, counts := counted[promise.Worker]; counts && promise.Number > included {
			shares.Held[promise.From]--
			shares.Held[promise.To]++
		}
	}
	return shares, nil
}

type promiseRequest struct {
	Version  int64 // negative for a renewal
	Life     job.Millis
	Promises []string
}

type promiseReply struct{ Stored bool }

var promiseScript = script.New[promiseRequest, promiseReply](Lua, "promise.lua")

// Promise stores promises for a while, and reports whether it has. It does not if another worker has made any since
// the shares on which they rest were read. With no shares, it renews them.
func (s *Store) Promise(ctx context.Context, promises []Promise, basis *Shares, life time.Duration) (bool, error) {
	request := promiseRequest{Version: -1, Life: job.MillisIn(life)}
	if basis != nil {
		request.Version = basis.version
	}
	for _, promise := range promises {
		request.Promises = append(request.Promises, string(codec.EncodeOwn(promise)))
	}
	reply, err := promiseScript.Run(ctx, s.Partitions[0].Partition, request)
	return reply.Stored, err
}
