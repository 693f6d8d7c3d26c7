package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

type (
	runLink   = bridge.Link[*run.Run]
	linkedJob = bridge.Job
)

// A Job is one run of a job, as its handler sees it.
type Job[A any] struct {
	*RawJob
	Args A
}

// A RawJob is a running job of any kind, as a [Middleware] sees it.
type RawJob struct {
	runLink
	ID      string
	Kind    string
	Queue   string
	Tenant  string // empty if it has none
	Attempt int    // 1, plus the errors since the job last made progress
	Resumed bool   // an earlier run has committed progress

	client *Client
	spare  any // a *Job[A] for the handler: see newRawJob
}

// AnyJob is a *[Job] of any type, or a *[RawJob].
type AnyJob interface {
	linkedJob
	raw() *RawJob
}

func (j *RawJob) raw() *RawJob { return j }

// Client returns the client of the job's worker, for enqueueing more jobs.
func (j *RawJob) Client() *Client { return j.client }

// Header returns one of the headers that the job was enqueued with, or "".
func (j *RawJob) Header(name string) string { return j.Headers()[name] }

// Headers returns a copy of all the headers that the job was enqueued with, or nil if it has none.
func (j *RawJob) Headers() map[string]string { return bridge.Run(j).Job.Headers() }

// Boundary marks the end of a unit of work in a hand-written loop. What the unit recorded with package
// progress becomes part of the next commit. It returns an error, which the handler must return, if the
// job is to stop here. It is nearly free, and a job that records nothing starts over when it resumes.
//
// The loops of package iteration do this themselves. Inside one of their units, Boundary only says
// whether to stop, and a unit that gives up for it runs again.
func (j *RawJob) Boundary(ctx context.Context) error { return bridge.Run(j).Boundary(ctx) }

const maxResult = job.MaxArgs

// SetResult sets what [ResultOf] reads once the job has completed. It may take 1 MiB as JSON.
func SetResult[R any](job AnyJob, result R) error {
	encoded, err := codec.Marshal(result)
	if err == nil && len(encoded) > maxResult {
		err = fmt.Errorf("it is %d bytes, and the limit is 1 MiB", len(encoded))
	}
	if err != nil {
		return Permanent(fmt.Errorf("the job's result cannot be stored: %w", err))
	}
	bridge.Run(job).SetResult(string(encoded))
	return nil
}

// Permanent marks an error that retrying cannot mend, so that the job is dead at once.
func Permanent(err error) error { return run.Permanent(err) }

// Snooze returns an error that makes the job run again after d, with no attempt spent.
func Snooze(d time.Duration) error { return run.Snooze(d) }
