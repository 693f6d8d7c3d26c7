package admin

import "context"

// Status returns one job as a list shows it, but whole. It costs far less than [Admin.Job]. The error may wrap
// worker.ErrNotFound.
func (a *Admin) Status(ctx context.Context, id string) (*Job, error) {
	stored, err := a.store.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	v, err := a.newViewer(ctx)
	if err != nil {
		return nil, err
	}
	return new(v.whole(stored)), nil
}
