package iteration

import (
	"context"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// SleepUntil is a step that ends at a time, by Redis's clock. Until then it returns an interruption, which the
// handler must return: the job is scheduled, and takes no worker's slot.
//
// The time that counts is the one given when the job first gets here. [worker.Client.Reschedule] moves it.
func SleepUntil(ctx context.Context, job worker.AnyJob, name string, t time.Time) error {
	return sleep(ctx, bridge.Run(job), name, t, 0)
}

// Sleep is [SleepUntil] a while after the job first gets here.
func Sleep(ctx context.Context, job worker.AnyJob, name string, d time.Duration) error {
	return sleep(ctx, bridge.Run(job), name, time.Time{}, d)
}

func sleep(ctx context.Context, r *run.Run, name string, until time.Time, d time.Duration) error {
	return inStep(ctx, r, name, saved.SortSleep, func(step *run.Step) error {
		if step.Finished {
			return nil
		}
		if err := job.CheckDue(until); err != nil {
			return worker.Permanent(err)
		}
		request := queue.Await{Wait: job.Wait{Sleeps: true}, Delay: d}
		if until.After(time.Unix(0, 0)) {
			request.Due = job.MillisAt(until)
		}
		_, err := step.Suspend(ctx, request)
		if err == nil {
			step.Finish()
		}
		return err
	})
}
