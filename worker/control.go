package worker

import (
	"context"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// WithActor names who is acting on jobs through ctx, for their timelines.
func WithActor(ctx context.Context, name string) context.Context { return queue.WithActor(ctx, name) }

func (c *Client) act(ctx context.Context, id string, action job.Action) error {
	return bridge.Store(c).Act(ctx, id, queue.Command{Action: action})
}

// Pause holds a job, and its children, until [Client.Resume]. A running job stops at its next boundary
// and frees its worker's slot.
func (c *Client) Pause(ctx context.Context, id string) error { return c.act(ctx, id, job.Pause) }

// Resume lets a paused job carry on, and those of its children that were not paused on their own.
func (c *Client) Resume(ctx context.Context, id string) error { return c.act(ctx, id, job.Resume) }

// Cancel ends a job, and its children, for good. A running job stops at its next boundary; if it reaches
// none within the worker's grace period, its context is cancelled. Its report stays.
func (c *Client) Cancel(ctx context.Context, id string) error { return c.act(ctx, id, job.Cancel) }

// Delete cancels a job if it has not ended, and removes all trace of it, its descendants and its finalisers. It starts
// no finaliser. The record goes at once, or when a running job has stopped, and workers remove the rest.
func (c *Client) Delete(ctx context.Context, id string) error { return c.act(ctx, id, job.Delete) }

// Retry runs a dead or retrying job now, from its cursor and with all its attempts.
func (c *Client) Retry(ctx context.Context, id string) error { return c.act(ctx, id, job.Retry) }

// Restart drops the progress of a job that is retrying, paused or has ended, and runs it from the start.
// Its children are cancelled. A kind can refuse this: see [NoRestart].
func (c *Client) Restart(ctx context.Context, id string) error { return c.act(ctx, id, job.Restart) }

// SkipUnit retries a job without the unit that it failed on, which goes in its report.
func (c *Client) SkipUnit(ctx context.Context, id string) error { return c.act(ctx, id, job.Skip) }

// Reschedule moves a scheduled or retrying job to another time. One that has passed runs it now.
func (c *Client) Reschedule(ctx context.Context, id string, at time.Time) error {
	return bridge.Store(c).Act(ctx, id, queue.Command{Action: job.Reschedule, At: at})
}

// PauseQueue stops workers taking jobs from a queue. Its running jobs go back to it at their next boundary.
func (c *Client) PauseQueue(ctx context.Context, queue string) error {
	return bridge.Store(c).PauseQueue(ctx, queue, true)
}

// ResumeQueue undoes [Client.PauseQueue].
func (c *Client) ResumeQueue(ctx context.Context, queue string) error {
	return bridge.Store(c).PauseQueue(ctx, queue, false)
}
