package sqldb

import (
	"context"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/worker"
)

type linkedTables = bridge.Linked[any]

// AnyDB is a *[DB] with any type of transaction.
type AnyDB interface {
	linkedTables
	Healthy() error
}

// removeDeleted removes the rows of deleted jobs until ctx ends. It is apart from the relay, since it may have to wait
// for the lock of a frozen worker.
func (db *DB[Tx]) removeDeleted(ctx context.Context, w *worker.Worker) {
	read := sqlstore.Deletions{}
	for {
		pause := patience
		err := bridge.Database(db).RemoveDeleted(ctx, bridge.Store(w.Client()), read)
		if err != nil && ctx.Err() == nil {
			pause = quietFor
			w.Logger().Warn("could not remove the SQL rows of deleted jobs; it will be tried again", "error", err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
