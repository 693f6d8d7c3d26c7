package admin

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/saved"
)

// maxRecounted is how many of a cancelled parent's children are read. The rows of more are a lower bound.
const maxRecounted = 1000

// recountCancelled corrects the counts of a cancelled parent, which stopped listening before its children had
// stopped working. It returns the children that it read, those that did not complete first.
func (v viewer) recountCancelled(ctx context.Context, stored saved.Progress, d *Detail) ([]string, error) {
	var completed, others []string
	var done, failed int64
	fanOuts := fanOutsOf(d.Progress)
	for _, step := range fanOuts {
		ids, err := stored.SomeStarted(ctx, step.Name, max(maxRecounted/len(fanOuts), 1))
		if err != nil {
			return nil, err
		}
		records, err := v.store.Jobs(ctx, ids)
		if err != nil {
			return nil, err
		}
		before := len(completed)
		for id, child := range records {
			childDone, childFailed := child.Rows()
			done, failed = done+childDone, failed+childFailed
			if child.State == job.Completed {
				completed = append(completed, id)
			} else {
				others = append(others, id)
			}
		}
		joined := step.Children
		joined.Completed = max(joined.Completed, int64(len(completed)-before))
		joined.Dead, joined.Cancelled = 0, max(joined.Started-joined.Completed-joined.Unfinished, 0) // the cancel reaches dead ones too
	}
	d.Done = max(d.Done, done)
	d.ChildrenFailed, d.Failed = max(d.ChildrenFailed, failed), d.Failed+max(failed-d.ChildrenFailed, 0)
	d.Progress.Done, d.Progress.Failed = d.Done, d.Failed
	slices.Sort(others)
	slices.Sort(completed)
	return append(others, completed...), nil
}
