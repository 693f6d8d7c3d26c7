package queue

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// An Await asks whether a step's wait is over.
type Await struct {
	job.Wait               // the first Due that a step gives is kept
	Delay    time.Duration // becomes Due if that is zero, on Redis's clock
	Unfit    string        // a signal to drop, for the reason in Refused
}

// Awaited is the answer to an [Await]. If it is zero the job is to wait, and its record says for what.
type Awaited struct {
	Lost   bool // the claim is gone
	Signal script.Optional
	Passed bool // its time has, and from now on it takes no signal
}

type awaitRequest struct {
	job.Held
	Wait  []byte
	Delay job.Millis
	Unfit string
}

var awaitScript = script.New[awaitRequest, Awaited](Lua, "await.lua")

// Await asks for the run that holds a job. After an error it can be called again.
func (p *Partition) Await(ctx context.Context, held job.Held, a Await) (Awaited, error) {
	return awaitScript.Run(ctx, p.Partition, awaitRequest{held, codec.EncodeOwn(a.Wait), job.MillisIn(max(a.Delay, 0)), a.Unfit})
}

// Overdue returns some of the jobs that wait for a deadline within the horizon, which only a worker can wake.
func (s *Store) Overdue(ctx context.Context, horizon time.Time) ([]Job, error) {
	due := &redis.ZRangeBy{Min: "-inf", Max: strconv.FormatInt(horizon.UnixMilli(), 10), Count: script.Slice}
	return gather(ctx, s, func(p *Partition) (overdue []Job, _ error) {
		ids, err := p.Redis.ZRangeByScore(ctx, p.Key("deadlines"), due).Result()
		if err != nil {
			return nil, err
		}
		jobs, err := p.manyJobs(ctx, ids, false)
		for _, j := range jobs {
			if j.State == job.Waiting && j.Wait != nil && j.Wait.Step != "" {
				overdue = append(overdue, j)
			}
		}
		return overdue, err
	})
}
