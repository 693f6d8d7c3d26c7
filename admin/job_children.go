package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A Child is one job of a fan-out, as it is now.
type Child struct {
	ID     string       `json:"id"`
	State  worker.State `json:"state"`
	Error  string       `json:"error,omitzero"` // unless it has recovered
	Item   *worker.Item `json:"item,omitzero"`  // which of the fan-out's items it is for; nil if the first release started it
	Done   int64        `json:"done,omitzero"`  // rows
	Failed int64        `json:"failed,omitzero"`
	Died   bool         `json:"died,omitzero"` // the fan-out counted it as dead, though it may have been retried since
	Gone   bool         `json:"gone,omitzero"` // it is no longer kept, so State is the last that is known
}

const childSample = 50

func fanOutsOf(report *progress.Report) []progress.Step {
	return slices.DeleteFunc(slices.Clone(report.Steps), func(s progress.Step) bool { return s.Children == nil })
}

// children returns a sample: those whose end the parent has not heard of, then the first that it has.
func (v viewer) children(ctx context.Context, stored saved.Progress, d *Detail) ([]Child, error) {
	fanOuts := fanOutsOf(d.Progress)
	ids, err := someUnfinished(ctx, stored, fanOuts)
	if err != nil {
		return nil, err
	}
	if d.State == worker.Cancelled && len(fanOuts) > 0 {
		started, err := v.recountCancelled(ctx, stored, d)
		if err != nil {
			return nil, err
		}
		ids = job.Union(ids, started)
	}
	ended, err := v.firstEnded(ctx, stored, fanOuts)
	if err != nil {
		return nil, err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return slices.ContainsFunc(ended, func(child Child) bool { return child.ID == id })
	})
	unheard, err := v.withItems(ctx, stored, fanOuts, ids[:min(len(ids), childSample)])
	if err != nil {
		return nil, err
	}
	return v.asTheyAreNow(ctx, append(unheard, ended...))
}

// someUnfinished returns the IDs of children that the job waits for or, with none of those, that it went on without.
func someUnfinished(ctx context.Context, stored saved.Progress, fanOuts []progress.Step) ([]string, error) {
	ids, err := stored.SomeChildren(ctx, childSample)
	if err != nil || len(ids) > 0 {
		return ids, err
	}
	for _, step := range fanOuts {
		if step.Children.Unfinished == 0 {
			continue
		}
		for page, err := range stored.Unfinished(ctx, step.Name) {
			ids = append(ids, page...)
			if err != nil || len(ids) >= childSample {
				return ids[:min(len(ids), childSample)], err
			}
		}
	}
	return ids, nil
}

func (v viewer) firstEnded(ctx context.Context, stored saved.Progress, fanOuts []progress.Step) (children []Child, _ error) {
	for _, step := range fanOuts {
		ended, err := stored.Children(ctx, step.Name, 0, childSample)
		if err != nil {
			return nil, err
		}
		for _, child := range ended {
			children = append(children, Child{
				ID: child.ID, State: worker.State(child.State), Error: child.Error, Item: v.item(child.Item), Died: child.State == job.Dead,
			})
		}
	}
	return children, nil
}

func (v viewer) withItems(ctx context.Context, stored saved.Progress, fanOuts []progress.Step, ids []string) ([]Child, error) {
	children := make([]Child, len(ids))
	if len(ids) == 0 {
		return children, nil
	}
	slices.Sort(ids)
	for _, step := range fanOuts {
		items, err := stored.Items(ctx, step.Name, ids)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			children[i] = Child{ID: id, Item: cmp.Or(children[i].Item, v.item(items[i]))}
		}
	}
	return children, nil
}

// asTheyAreNow reads each child's own record. It drops those of which nothing is known, which are on their way.
func (v viewer) asTheyAreNow(ctx context.Context, children []Child) ([]Child, error) {
	if len(children) == 0 {
		return children, nil
	}
	ids := make([]string, len(children))
	for i, child := range children {
		ids[i] = child.ID
	}
	records, err := v.store.Jobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i := range children {
		if record, kept := records[ids[i]]; kept {
			err = v.readKept(ctx, &children[i], record)
		} else {
			err = v.readGone(ctx, &children[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(children, func(child Child) bool { return child.State == "" }), nil
}

func (v viewer) readKept(ctx context.Context, child *Child, record queue.Job) error {
	shown, err := v.summary(ctx, record, false)
	child.State, child.Error, child.Done, child.Failed = shown.State, shown.Error, shown.Done, shown.Failed
	if shown.Recovered() {
		child.Error = ""
	}
	return err
}

// readGone finds out whether a child that died has completed since, which Redis knows for a while.
func (v viewer) readGone(ctx context.Context, child *Child) error {
	child.Gone = true
	if !child.Died {
		return nil
	}
	trace, err := v.store.Job(ctx, child.ID)
	if errors.Is(err, worker.ErrNotFound) {
		return nil
	}
	if err == nil {
		child.State, child.Error = worker.State(trace.State), ""
	}
	return err
}

// item also hides the fields that have been made secret since the child was started.
func (v viewer) item(stored job.Item) *worker.Item {
	if stored.Kind == "" {
		return nil
	}
	args, secret := string(stored.Args), v.catalog.SecretFields(&job.Meta{Lane: job.Lane{Kind: stored.Kind}})
	return &worker.Item{Number: stored.Number, Args: job.NewSecrets(args, secret).JSON(args), Partial: stored.Partial}
}
