package iteration

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// A Query is what [Keyset] pages through.
type Query struct {
	// SQL is a SELECT with no ORDER BY or LIMIT. Its placeholders are the database's own, for Args.
	SQL  string
	Args []any

	// OrderBy names columns of the result, each perhaps followed by DESC. Together they must be unique and
	// never NULL, or the job fails. They should have an index, and not change while the job runs.
	OrderBy []string

	// PageSize is how many rows are read at once. The default is 1,000.
	PageSize int
}

// A KeysetCursor is a position in a [Keyset]: the values that a row has in the columns of the order.
type KeysetCursor struct {
	Order string `json:"order"`
	keysetKey
}

type keysetKey struct {
	Key []sqlstore.KeyValue `json:"key"`
}

// Keyset gives the rows of a query. Each page starts after the key of the last row before it, so an
// index can lead straight to it, and rows that come or go meanwhile shift nothing. No connection or
// transaction is held while a row is handled. It needs none of Baton's tables.
//
// The function fields returns pointers into a row, one for each of the query's columns.
func Keyset[T, Tx any](db *sqldb.DB[Tx], query Query, fields func(row *T) []any) Source[T, KeysetCursor] {
	size := min(cmp.Or(query.PageSize, 1000), math.MaxInt-1)
	return SourceFunc[T, KeysetCursor](func(ctx context.Context, after *KeysetCursor, yield func(Item[T, KeysetCursor]) bool) error {
		if size < 1 {
			return worker.Permanent(fmt.Errorf("the keyset's PageSize is %d: it must be at least 1", size))
		}
		keyset, err := bridge.Database(db).Keyset(query.SQL, query.Args, query.OrderBy)
		if err != nil {
			return err
		}
		at := KeysetCursor{Order: keyset.Order()}
		switch {
		case after == nil:
			err = keyset.RefuseNulls(ctx)
		case after.Order != at.Order:
			err = fmt.Errorf("its stored position is in the order (%s), the keyset's is now (%s), and the position is kept: restore the order and retry the job, or restart it", after.Order, at.Order)
		default:
			at.Key = after.Key
		}
		if err != nil {
			return err
		}
		found, err := keyset.Inspect(ctx)
		if err != nil || !found {
			return err
		}
		for {
			// One more row shows whether another page follows, and that it does not begin with a tie.
			var rows []*T
			keys, err := keyset.Page(ctx, at.Key, size+1, func() []any {
				rows = append(rows, new(T))
				return fields(rows[len(rows)-1])
			})
			if err != nil {
				return err
			}
			for i := range min(size, len(keys)) {
				if at.Key = keys[i]; !yield(Item[T, KeysetCursor]{Value: *rows[i], Cursor: at}) {
					return nil
				}
			}
			if len(keys) <= size {
				return nil
			}
		}
	})
}
