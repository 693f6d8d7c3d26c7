package tasks

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// Naming returns the tasks whose jobs have a tenant. It also returns those whose jobs have none, as far as the
// published kinds say, but whose arguments hold that name.
func Naming(ctx context.Context, s *queue.Store, name string) (ofTenant, doubtful []Task, _ error) {
	for after := ""; ; {
		page, err := In(s.Keyspace).Tasks(ctx, after, taskSlice)
		if err != nil || len(page.Tasks) == 0 {
			return ofTenant, doubtful, err
		}
		for _, task := range page.Tasks {
			after = task.Key
			var d definition
			if json.Unmarshal([]byte(task.Definition), &d) != nil || !job.Mentions(d.Args, name) {
				continue
			}
			switch tenant, err := d.tenant(ctx, s); {
			case err != nil:
				return nil, nil, err
			case tenant == name:
				ofTenant = append(ofTenant, task)
			case tenant == "":
				doubtful = append(doubtful, task)
			}
		}
	}
}

// A definition is the part of what package recurring stores that decides the tenant.
type definition struct {
	Kind      string          `json:"kind"`
	Args      json.RawMessage `json:"args"`
	Unchecked bool            `json:"unchecked"`
}

func (d definition) tenant(ctx context.Context, s *queue.Store) (string, error) {
	name, version := job.SplitKind(d.Kind)
	if d.Unchecked {
		version = 0
	}
	kind, err := s.KindOfTask(ctx, name, version)
	if errors.Is(err, queue.ErrUnknownKind) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return kind.TenantIn(d.Args), nil
}
