package admin

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/recurring"
)

// Recurring is [recurring.List] without the secrets. Until a worker has published a task's kind, nobody
// knows which of its arguments are secret, so all are hidden.
func (a *Admin) Recurring(ctx context.Context, after string, limit int) (recurring.Page, error) {
	catalog, err := a.store.Catalog(ctx)
	if err != nil {
		return recurring.Page{}, err
	}
	page, err := recurring.List(ctx, a.client, after, limit)
	for i := range page.Tasks {
		task := &page.Tasks[i]
		args, _ := task.Args.(json.RawMessage)
		if kind := catalog.Kinds[task.Kind]; kind != nil {
			secrets := job.NewSecrets(string(args), kind.Secret)
			task.Args, task.Error = secrets.JSON(string(args)), secrets.Text(task.Error)
		} else if len(args) > 0 && string(args) != "{}" {
			task.Args = json.RawMessage(`"` + Redacted + `"`)
		}
	}
	return page, err
}

// PauseTask stops a recurring task from making jobs, as [recurring.Pause] does.
func (a *Admin) PauseTask(ctx context.Context, key string) error {
	return recurring.Pause(ctx, a.client, key)
}

// ResumeTask lets a recurring task carry on from now, as [recurring.Resume] does.
func (a *Admin) ResumeTask(ctx context.Context, key string) error {
	return recurring.Resume(ctx, a.client, key)
}

// RunTask enqueues a recurring task's job now, as [recurring.RunNow] does.
func (a *Admin) RunTask(ctx context.Context, key, idempotencyKey string) (id string, _ error) {
	return recurring.RunNow(ctx, a.client, key, idempotencyKey)
}
