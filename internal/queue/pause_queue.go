package queue

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type pauseQueueRequest struct {
	Queue  string
	Paused bool
}

var pauseQueueScript = script.New[pauseQueueRequest, script.None](Lua, "pause_queue.lua")

// PauseQueue stops or restarts claims from a queue.
func (s *Store) PauseQueue(ctx context.Context, queue string, paused bool) error {
	if err := job.CheckName("queue", queue); err != nil {
		return err
	}
	var errs []error
	for _, p := range s.All() {
		_, err := pauseQueueScript.Run(ctx, p, pauseQueueRequest{queue, paused})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// PausedQueues returns the names of the paused queues, sorted.
func (s *Store) PausedQueues(ctx context.Context) ([]string, error) {
	return s.members(ctx, "queues:paused")
}
