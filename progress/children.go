package progress

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// Joined counts the children of a fan-out.
type Joined struct {
	Started   int64 `json:"started"`
	Completed int64 `json:"completed"`
	Dead      int64 `json:"dead"`
	Cancelled int64 `json:"cancelled"`

	// These are set only by a deadline: see iteration.Deadline.
	Unfinished int64 `json:"unfinished,omitzero"`
	Unstarted  bool  `json:"unstarted,omitzero"` // the source has more items, which MaxOutstanding held back
}

// Children returns how up to limit of a fan-out's children ended, in the order that they did, after skipping
// offset of them. Each status has its ID, Kind, Item, State, Error and Result, which worker.ResultOf decodes.
func Children(ctx context.Context, client *worker.Client, id, step string, offset, limit int) ([]*worker.Status, error) {
	stored, err := saved.ForPage(ctx, bridge.Store(client), id, offset, limit)
	if err != nil {
		return nil, err
	}
	children, err := stored.Children(ctx, step, int64(offset), int64(limit))
	statuses := make([]*worker.Status, len(children))
	for i, child := range children {
		statuses[i] = &worker.Status{ID: child.ID, Parent: id, State: worker.State(child.State), Error: child.Error}
		setItem(statuses[i], child.Item)
		if child.Result != "" {
			statuses[i].Result = json.RawMessage(child.Result)
		}
	}
	return statuses, err
}

func setItem(child *worker.Status, item job.Item) {
	if item.Kind != "" {
		child.Kind, child.Item = item.Kind, &worker.Item{Number: item.Number, Args: item.Args, Partial: item.Partial}
	}
}

// Unfinished yields, in no order, the children that a fan-out still waits for, or that it went on without. Each
// has its Item and its present status, but no Result. The State is empty if Redis has no such job: it is on its
// way, or ended long ago. An error is the last thing that it yields.
func Unfinished(ctx context.Context, client *worker.Client, id, step string) iter.Seq2[*worker.Status, error] {
	return func(yield func(*worker.Status, error) bool) {
		_, stored, err := saved.Read(ctx, bridge.Store(client), id)
		if err != nil {
			yield(nil, err)
			return
		}
		for ids, err := range stored.Unfinished(ctx, step) {
			var page []*worker.Status
			if err == nil {
				page, err = presentStatuses(ctx, client, stored, step, ids)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, child := range page {
				child.Parent = id
				if !yield(child, nil) {
					return
				}
			}
		}
	}
}

func presentStatuses(ctx context.Context, client *worker.Client, stored saved.Progress, step string, ids []string) ([]*worker.Status, error) {
	items, err := stored.Items(ctx, step, ids)
	if err != nil {
		return nil, err
	}
	records, err := bridge.Store(client).Jobs(ctx, ids)
	if err != nil {
		return nil, err
	}
	statuses := make([]*worker.Status, len(ids))
	for i, id := range ids {
		if record, found := records[id]; found {
			statuses[i] = new(worker.Status(bridge.StatusOf[worker.State](&record)))
		} else {
			statuses[i], err = client.Status(ctx, id) // which also knows of one that has just completed
		}
		if errors.Is(err, worker.ErrNotFound) {
			statuses[i], err = &worker.Status{ID: id}, nil
		}
		if err != nil {
			return nil, err
		}
		setItem(statuses[i], items[i])
	}
	return statuses, nil
}
