package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/sqldb"
)

// An Erasure says whose data [Admin.Erase] removes, and where it looks besides Redis.
type Erasure struct {
	// Give one of these.
	Tenant, Tag string

	// Databases are those in which jobs run Load or EachTx, or are enqueued.
	Databases []sqldb.AnyDB
	// Stores are those that jobs export to.
	Stores []checkpoint.Bucket

	// DryRun only counts the jobs and the recurring tasks, and lists the exports. It changes nothing.
	DryRun bool
	// Waiting, if set, is called whenever the erasure waits for running jobs to stop, with their IDs.
	Waiting func(jobs []string)
}

// Erased is what one call of [Admin.Erase] has removed, and what it could not.
type Erased struct {
	Jobs    int `json:"jobs"`    // that Redis had when it began
	Tasks   int `json:"tasks"`   // recurring ones
	Pending int `json:"pending"` // jobs in a SQL outbox
	Loops   int `json:"loops"`   // that had rows in a database

	// Exports are the files that the jobs have exported to, each as "NAME in URL". They are not removed, and once the
	// jobs have gone nothing lists them, so keep this list even after an error.
	Exports []string `json:"exports"`
	// Unreached says in a sentence each what else may be left.
	Unreached []string `json:"unreached"`
}

// Erase removes all that Baton holds of a tenant or a tag: its jobs in any state, with their descendants, finalisers,
// reports and timelines; their errors in incidents and their outcomes in other jobs; its recurring tasks and its pause;
// its rows in Baton's SQL tables; and the segments of its exports. Idempotency keys stay, as digests.
//
// It returns nil only once none of those jobs is running. It needs no worker, and works in slices, between which
// Redis serves everyone else. After an error, or the end of ctx, call it again. Stop enqueuing first: it goes on for
// as long as new jobs come, and does not keep later ones out.
//
// A descendant that has another tenant is cancelled, and stays. An ancestor that stays counts an erased child as it
// had ended, or else as cancelled, and lists it as cancelled.
func (a *Admin) Erase(ctx context.Context, e Erasure) (Erased, error) {
	if err := e.check(); err != nil {
		return Erased{}, err
	}
	r := &eraser{Erasure: e, store: a.store, tag: e.Tag, name: e.Tag}
	r.erased.Exports, r.erased.Unreached = []string{}, []string{}
	if e.Tenant != "" {
		r.tag, r.name = job.TenantTag(e.Tenant), e.Tenant
	}
	if err := r.run(ctx); err != nil {
		return r.erased, fmt.Errorf("the erasure is not complete, so run it again: %w", err)
	}
	return r.erased, nil
}

func (e Erasure) check() error {
	if (e.Tenant == "") == (e.Tag == "") {
		return invalid("an erasure takes either a tenant or a tag")
	}
	if err := job.CheckName("the tenant or tag", e.Tenant+e.Tag); err != nil {
		return invalid("%v", err)
	}
	if slices.Contains(e.Databases, nil) || slices.ContainsFunc(e.Stores, func(b checkpoint.Bucket) bool { return b == nil }) {
		return invalid("one of the erasure's databases or stores is nil")
	}
	return nil
}

func (r *eraser) run(ctx context.Context) error {
	if err := r.survey(ctx); err != nil || r.DryRun {
		return err
	}
	// The pause goes after the jobs that it holds.
	for _, step := range []func(context.Context) error{r.eraseTasks, r.eraseJobs, r.erasePause, r.eraseLoops, r.eraseSegments} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.store.MarkTag(ctx, r.tag, false)
}

// eraseJobs ends once it has found no job, cleared every other place, and then again found no job.
func (r *eraser) eraseJobs(ctx context.Context) error {
	for cleared, pause := false, 10*time.Millisecond; ; {
		if err := r.erasePending(ctx); err != nil {
			return err
		}
		found, running, err := r.store.DeleteTagged(ctx, r.tag)
		switch {
		case err != nil || cleared && !found:
			return err
		case found:
			cleared, err = false, r.store.Settle(ctx, r.tag)
		default:
			cleared, err = r.store.ClearTag(ctx, r.tag)
		}
		if err == nil && len(running) > 0 {
			err = r.await(ctx, running, pause)
			pause = min(2*pause, time.Second)
		}
		if err != nil {
			return err
		}
	}
}

func (r *eraser) await(ctx context.Context, running []string, pause time.Duration) error {
	if r.Waiting != nil {
		r.Waiting(running)
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("waiting for job %s to stop: %w", running[0], context.Cause(ctx))
	}
}
