package admin

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/report"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// RowErrors returns a page of a step's row errors, as [progress.Errors] does, and with their Detail.
func (a *Admin) RowErrors(ctx context.Context, id, step string, offset, limit int) ([]progress.RowError, error) {
	stored, err := saved.ForPage(ctx, a.store, id, offset, limit)
	if err != nil {
		return nil, err
	}
	records, err := stored.RowErrors(ctx, step, int64(offset), int64(limit))
	errs := make([]progress.RowError, len(records))
	for i, record := range records {
		errs[i] = progress.RowError(record)
	}
	return errs, err
}

// WriteReport writes all of a job's row errors as CSV, as [progress.WriteReport] does, and then those of its
// descendants that are still kept. Their steps are paths: "payslips/3/employees" is of the fan-out's third item.
func (a *Admin) WriteReport(ctx context.Context, w io.Writer, id string) error {
	if err := progress.WriteReport(ctx, w, a.client, id); err != nil {
		return err
	}
	v, err := a.newViewer(ctx)
	if err != nil {
		return err
	}
	top, err := a.store.Job(ctx, id)
	if err != nil {
		return err
	}
	return v.writeDescendants(ctx, w, top, "")
}

// writeDescendants writes a job's children's row errors, and its own if it is itself at the end of a path.
func (v viewer) writeDescendants(ctx context.Context, w io.Writer, j queue.Job, path string) (err error) {
	if j.Large { // its secrets are in its payload
		j, err = v.store.Job(ctx, j.ID)
	}
	if errors.Is(err, worker.ErrNotFound) {
		return nil // it has just expired
	}
	if err != nil {
		return err
	}
	stored := saved.Shown(v.store, &j.Record, func(context.Context) (job.Catalog, error) { return v.catalog, nil })
	steps, err := stored.Steps(ctx)
	for _, step := range saved.Counted(steps) {
		if err == nil && path != "" {
			err = report.WriteStep(ctx, w, stored, step, path, func(e saved.RowError) string { return e.Message })
		}
		if err == nil && step.Sort == saved.SortFanOut {
			err = v.writeFanOut(ctx, w, stored, step.Name, path)
		}
	}
	return err
}

func (v viewer) writeFanOut(ctx context.Context, w io.Writer, stored saved.Progress, step, path string) error {
	started, err := stored.Started(ctx, step)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(started, MaxPage) {
		children, err := v.store.Jobs(ctx, ids)
		if err != nil {
			return err
		}
		items, err := stored.Items(ctx, step, ids)
		if err != nil {
			return err
		}
		for i, id := range ids {
			child, kept := children[id]
			if !kept || child.Failed+child.ChildFailed == 0 {
				continue
			}
			name := id // the first release did not number its items
			if items[i].Number > 0 {
				name = strconv.FormatInt(items[i].Number, 10)
			}
			if err := v.writeDescendants(ctx, w, child, path+step+"/"+name+"/"); err != nil {
				return err
			}
		}
	}
	return nil
}
