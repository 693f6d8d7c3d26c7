package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A Child is one job of a fan-out. One that has completed may no longer exist.
type Child struct {
	ID    string       `json:"id"`
	State worker.State `json:"state"`
	Error string       `json:"error,omitzero"`
	Item  *worker.Item `json:"item,omitzero"` // which of the fan-out's items it is for; nil if the first release started it
}

const childSample = 50

func (v viewer) children(ctx context.Context, stored saved.Progress, report *progress.Report) ([]Child, error) {
	fanOuts := slices.DeleteFunc(slices.Clone(report.Steps), func(s progress.Step) bool { return s.Children == nil })
	ids, err := someUnfinished(ctx, stored, fanOuts)
	if err != nil {
		return nil, err
	}
	children, err := v.unfinished(ctx, stored, fanOuts, ids)
	if err != nil {
		return nil, err
	}
	for _, step := range fanOuts {
		ended, err := stored.Children(ctx, step.Name, 0, childSample)
		if err != nil {
			return nil, err
		}
		for _, child := range ended {
			children = append(children, Child{child.ID, worker.State(child.State), child.Error, v.item(child.Item)})
		}
	}
	return children, nil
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

func (v viewer) unfinished(ctx context.Context, stored saved.Progress, fanOuts []progress.Step, ids []string) ([]Child, error) {
	children := []Child{}
	if len(ids) == 0 {
		return children, nil
	}
	slices.Sort(ids)
	jobs, err := v.store.Jobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	items := map[string]*worker.Item{}
	for _, step := range fanOuts {
		ofStep, err := stored.Items(ctx, step.Name, ids)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			items[id] = cmp.Or(items[id], v.item(ofStep[i]))
		}
	}
	for _, id := range ids {
		if child, exists := jobs[id]; exists {
			shown, err := v.summary(ctx, child, false)
			if err != nil {
				return nil, err
			}
			children = append(children, Child{id, shown.State, shown.Error, items[id]})
		}
	}
	return children, nil
}

// item also hides the fields that have been made secret since the child was started.
func (v viewer) item(stored job.Item) *worker.Item {
	if stored.Kind == "" {
		return nil
	}
	args, secret := string(stored.Args), v.catalog.SecretFields(&job.Meta{Lane: job.Lane{Kind: stored.Kind}})
	return &worker.Item{Number: stored.Number, Args: job.NewSecrets(args, secret).JSON(args), Partial: stored.Partial}
}
