package progress

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// Joined counts the children of a fan-out.
type Joined struct {
	Started   int64 `json:"started"`
	Completed int64 `json:"completed"`
	Dead      int64 `json:"dead"`
	Cancelled int64 `json:"cancelled"`
}

// Children returns how up to limit of a fan-out's children ended, in the order that they did, after
// skipping offset of them. Each status has its ID, State, Error and Result, which worker.ResultOf decodes.
func Children(ctx context.Context, client *worker.Client, id, step string, offset, limit int) ([]*worker.Status, error) {
	stored, err := saved.ForPage(ctx, bridge.Store(client), id, offset, limit)
	if err != nil {
		return nil, err
	}
	children, err := stored.Children(ctx, step, int64(offset), int64(limit))
	statuses := make([]*worker.Status, len(children))
	for i, child := range children {
		statuses[i] = &worker.Status{ID: child.ID, Parent: id, State: worker.State(child.State), Error: child.Error}
		if child.Result != "" {
			statuses[i].Result = json.RawMessage(child.Result)
		}
	}
	return statuses, err
}
