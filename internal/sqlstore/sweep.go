package sqlstore

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/queue"
)

const (
	// checkInterval is a little over a job's default retention, so that most rows are looked at twice.
	checkInterval = 8 * 24 * time.Hour
	// afterlife is how long a row is kept once its job is missing, since a failover or a restored
	// backup may bring the job back.
	afterlife = 24 * time.Hour
	sweepSize = 50
)

// Sweep removes the rows of loops whose jobs have left Redis.
func (db *DB[Tx]) Sweep(ctx context.Context, s *queue.Store) error {
	now, err := s.Route("").Now(ctx)
	for more := true; more && err == nil; {
		more, err = db.sweep(ctx, s, now)
	}
	return err
}

// sweep looks at some of the rows that are due. One goes when its job has been missing twice in a row.
func (db *DB[Tx]) sweep(ctx context.Context, s *queue.Store, now time.Time) (more bool, err error) {
	type candidate struct {
		id, job string
		gone    int
	}
	var row candidate
	var due []candidate
	t := db.pool()
	err = t.query(ctx, "SELECT id, job, gone FROM baton_loops WHERE prefix = ? AND check_at <= ? ORDER BY check_at LIMIT ?",
		[]any{s.Prefix, now.UnixMilli(), sweepSize}, []any{&row.id, &row.job, &row.gone}, func() { due = append(due, row) })
	if err != nil {
		return false, err
	}
	const postpone = "UPDATE baton_loops SET gone = ?, check_at = ? WHERE id = ?"
	for _, row := range due {
		_, err = s.Job(ctx, row.job)
		switch {
		case err == nil:
			_, err = t.exec(ctx, postpone, 0, now.Add(checkInterval).UnixMilli(), row.id)
		case !errors.Is(err, queue.ErrNotFound):
		case row.gone == 0:
			_, err = t.exec(ctx, postpone, 1, now.Add(afterlife).UnixMilli(), row.id)
		default:
			err = db.remove(ctx, row.id)
		}
		if err != nil {
			return false, err
		}
	}
	return len(due) == sweepSize, nil
}

// remove deletes a loop's own row last, so that whatever it does not get to is found again.
func (db *DB[Tx]) remove(ctx context.Context, id string) error {
	t := db.pool()
	row, err := (&Loop[Tx]{db: db, id: id}).read(ctx)
	if err == nil {
		err = t.forgetSeen(ctx, id, row.state.Seen)
	}
	if err == nil {
		_, err = t.exec(ctx, "DELETE FROM baton_row_errors WHERE loop_id = ?", id)
	}
	if err == nil {
		_, err = t.exec(ctx, "DELETE FROM baton_loops WHERE id = ?", id)
	}
	return err
}
