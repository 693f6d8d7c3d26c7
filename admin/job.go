package admin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// Redacted stands for a secret value.
const Redacted = "[secret]"

// A Job is a job as an operator sees it. In a list it has no Result, and may lack Args of over 2 KiB:
// a page reads up to 1 MiB of those, shared evenly.
type Job struct {
	worker.Status
	Args json.RawMessage `json:"args,omitzero"`

	Worker    string `json:"worker,omitzero"`     // the ID of the one that runs it
	Requested Action `json:"requested,omitzero"`  // what a running job will do at its next boundary
	Held      bool   `json:"held,omitzero"`       // its tenant's pause holds it or, if it is running, will from its next boundary
	NoRestart bool   `json:"no_restart,omitzero"` // see worker.NoRestart
	Damaged   bool   `json:"damaged,omitzero"`    // its record is, so it can only be cancelled or deleted

	Sleeps string    `json:"sleeps,omitzero"` // the step in which it sleeps until Due
	Latest time.Time `json:"latest,omitzero"` // while a debounced job is scheduled to start: how far enqueues may put that off

	Runs   int           `json:"runs"` // that have ended
	Ran    time.Duration `json:"ran"`  // over those runs
	Done   int64         `json:"done"` // rows, as in [progress.Report]
	Failed int64         `json:"failed"`
	Saved  time.Time     `json:"saved,omitzero"` // when it last committed progress
}

// Recovered reports whether the job has an Error that it has got past, or has been retried after.
func (j Job) Recovered() bool {
	stopped := j.State == worker.Dead || j.State == worker.Cancelled && j.Errors == 0 // as when its limit discards it
	return j.Error != "" && !stopped && (j.Attempts == 0 || j.State == worker.Completed)
}

// A viewer is the only way from a stored job to a shown one, so that none skips its redaction.
type viewer struct {
	store   *queue.Store
	catalog job.Catalog
}

func (a *Admin) newViewer(ctx context.Context) (viewer, error) {
	catalog, err := a.store.Catalog(ctx)
	return viewer{a.store, catalog}, err
}

// summary shows a job that was read without its large payload. It fetches that if the arguments are
// wanted, or if they hold secrets that other texts may repeat.
func (v viewer) summary(ctx context.Context, stored queue.Job, wantArgs bool) (Job, error) {
	hasText := stored.Error != "" || stored.Tags != nil || stored.Unit != nil || stored.Wait != nil
	if stored.Large && (wantArgs || hasText && len(v.catalog.SecretFields(stored.Meta)) > 0) {
		whole, err := v.store.Job(ctx, stored.ID)
		if errors.Is(err, worker.ErrNotFound) {
			stored.Error, stored.Tags, stored.Unit, stored.Wait = "", nil, nil, nil
		} else if err != nil {
			return Job{}, err
		}
		stored.Payload = whole.Payload
	}
	return v.whole(stored), nil
}

// whole shows all that was read of a job.
func (v viewer) whole(stored queue.Job) Job { return v.view(stored, v.catalog.Secrets(&stored.Record)) }

func (v viewer) view(stored queue.Job, secrets *job.Secrets) Job {
	j := Job{
		Args: secrets.JSON(stored.Args()), Worker: stored.Worker(), Requested: Action(stored.Stop),
		Runs: stored.Runs, Ran: stored.Ran.Duration(),
	}
	j.Done, j.Failed = stored.Rows()
	j.Held = stored.Held
	if stored.Stop == queue.Hold {
		j.Held, j.Requested = true, ""
	}
	kind := v.catalog.Kinds[stored.Kind]
	j.NoRestart = stored.NoRestart || kind != nil && kind.NoRestart
	j.Damaged = stored.Damaged
	if j.Damaged {
		j.Args = nil // a damaged record may have lost the list of secret fields
	}
	if stored.Progressed {
		j.Saved = stored.Advanced.Time()
	} else if stored.Summary != "" && stored.State == job.Completed {
		j.Saved = stored.Ended.Time()
	}
	if stored.Wait != nil && stored.Wait.Sleeps && (stored.State == job.Scheduled || stored.State == job.Paused) {
		j.Sleeps = stored.Wait.Step
	}
	if stored.State == job.Scheduled && stored.Runs == 0 {
		j.Latest = stored.Latest.Time()
	}
	s := &j.Status
	*s = worker.Status(bridge.StatusOf[worker.State](&stored))
	s.Error = secrets.Text(s.Error)
	s.Result = secrets.JSON(stored.Result)
	s.FailedUnit = secrets.Text(s.FailedUnit)
	if s.Awaits != nil {
		s.Awaits.Refused = secrets.Text(s.Awaits.Refused)
	}
	s.Tags = nil
	for _, tag := range stored.Tags {
		if slices.Contains(stored.Hidden, tag) {
			tag = job.Redacted
		}
		s.Tags = append(s.Tags, secrets.Text(tag))
	}
	return j
}

// A Detail is all that is shown of one job.
type Detail struct {
	Job
	WorkerName     string `json:"worker_name,omitzero"`
	ChildrenFailed int64  `json:"children_failed,omitzero"` // how many of the Failed rows are its descendants'

	Why      *Why             `json:"why,omitzero"` // nil if it is moving, or has ended
	Progress *progress.Report `json:"progress"`
	Timeline []Event          `json:"timeline"` // the last hundred events, oldest first
	Children []Child          `json:"children"` // up to 50 that have not ended, then the first 50 of each step that have
}

// An Event is the end of a run, or someone's action.
type Event struct {
	At time.Time `json:"at"`
	// What is how a run ended (completed, failed, dead, interrupted, crashed, snoozed, yielded, displaced
	// or waiting), "signal", "signal refused", or an [Action], among which [RunNow] is "reschedule".
	What   string        `json:"what"`
	By     string        `json:"by,omitzero"` // the worker, or the name given to worker.WithActor
	Ran    time.Duration `json:"ran,omitzero"`
	Detail string        `json:"detail,omitzero"` // the error, why the run stopped, or the signal's name
}

// Job returns a job's detail, or an error that wraps worker.ErrNotFound.
func (a *Admin) Job(ctx context.Context, id string) (*Detail, error) {
	stored, steps, err := saved.Read(ctx, a.store, id)
	if err != nil {
		return nil, err
	}
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	secrets := v.catalog.Secrets(&stored.Record)
	d := &Detail{Job: v.view(stored, secrets), ChildrenFailed: stored.ChildFailed, Timeline: []Event{}}
	id = stored.ID
	if d.Progress, err = progress.Read(ctx, a.client, id); err != nil {
		return nil, err
	}
	if d.Children, err = v.children(ctx, steps, d); err != nil {
		return nil, err
	}
	for i := range d.Children {
		d.Children[i].Error = secrets.Text(d.Children[i].Error)
	}
	if d.Why, err = a.why(ctx, v.catalog, stored, d); err != nil {
		return nil, err
	}
	p, _ := a.store.PartitionOf(id) // the job was found
	if d.WorkerName, err = p.WorkerName(ctx, d.Worker); err != nil {
		return nil, err
	}
	events, err := p.Events(ctx, &stored.Record)
	if err != nil {
		return nil, err
	}
	for _, e := range events {
		d.Timeline = append(d.Timeline, Event{e.At.Time(), e.What, e.By, e.Ran.Duration(), secrets.Text(e.Detail)})
	}
	return d, nil
}
