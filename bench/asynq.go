//go:build !nopeers

package main

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"golang.org/x/sync/errgroup"
)

var asynqSystem = goSystem("asynq", serveRedis, func(t *trial, addr string) (library, error) {
	rdb := t.dial(addr)
	return asynqLibrary{addr, asynq.NewClientFromRedisClient(rdb), asynq.NewInspectorFromRedisClient(rdb)}, nil
})

type asynqLibrary struct {
	addr      string
	client    *asynq.Client
	inspector *asynq.Inspector
}

// add spreads a batch over 50 callers: asynq has no bulk call, and that is its fastest way.
func (a asynqLibrary) add(ctx context.Context, _ load, jobs []jobArgs) error {
	if len(jobs) == 1 {
		return a.addEach(ctx, jobs)
	}
	var callers errgroup.Group
	for share := range slices.Chunk(jobs, (len(jobs)+49)/50) {
		callers.Go(func() error { return a.addEach(ctx, share) })
	}
	return callers.Wait()
}

func (a asynqLibrary) addEach(ctx context.Context, jobs []jobArgs) error {
	for _, job := range jobs {
		payload, err := json.Marshal(job)
		if err != nil {
			return err
		}
		if _, err := a.client.EnqueueContext(ctx, asynq.NewTask("bench", payload)); err != nil {
			return err
		}
	}
	return nil
}

func (a asynqLibrary) work(ctx context.Context, l load, handle func(jobArgs)) error {
	config := asynq.Config{Concurrency: l.Concurrency, LogLevel: asynq.ErrorLevel}
	if l.Concurrency != 0 {
		config.TaskCheckInterval = 10 * time.Millisecond // a hundredth of the default; its manual warns against too low a value
	}
	server := asynq.NewServer(asynq.RedisClientOpt{Addr: a.addr}, config)
	err := server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
		var job jobArgs
		if err := json.Unmarshal(task.Payload(), &job); err != nil {
			return err
		}
		handle(job)
		return nil
	}))
	if err != nil {
		return err
	}
	<-ctx.Done()
	server.Shutdown()
	return nil
}

func (a asynqLibrary) unfinished(context.Context) (int, error) {
	if queues, err := a.inspector.Queues(); len(queues) == 0 {
		return 0, err
	}
	info, err := a.inspector.GetQueueInfo("default")
	if err != nil {
		return 0, err
	}
	return info.Size, nil
}
