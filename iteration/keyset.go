package iteration

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/saved"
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

	// ReadAhead reads each page while the one before it is handled, so units must not rely on seeing
	// what they change in rows that are yet to come. An [Export] does so anyway, except from SQLite.
	ReadAhead bool

	// Count gives the loop a total, for a progress bar. It costs a COUNT(*) of the query before the first row.
	Count bool
}

// A KeysetCursor is a position in a [Keyset]: the values that a row has in the columns of the order.
type KeysetCursor struct {
	Order string `json:"order"`
	keysetKey
}

// keysetKey keeps an internal type out of the documentation.
type keysetKey struct {
	Key []sqlstore.KeyValue `json:"key"`
}

// Keyset gives the rows of a query. Each page starts after the key of the last row before it, so an
// index can lead straight to it, and rows that come or go meanwhile shift nothing. A connection is held
// only while a page is read. It needs none of Baton's tables.
//
// The function fields returns pointers into a row, one for each of the query's columns. When pages are
// read ahead, it runs on another goroutine than the loop's function.
func Keyset[T, Tx any](db *sqldb.DB[Tx], query Query, fields func(row *T) []any) Source[T, KeysetCursor] {
	size := min(cmp.Or(query.PageSize, 1000), math.MaxInt-1)
	return SourceFunc[T, KeysetCursor](func(ctx context.Context, after *KeysetCursor, yield func(Item[T, KeysetCursor]) bool) error {
		if size < 1 {
			return worker.Permanent(fmt.Errorf("the keyset's PageSize is %d: it must be at least 1", size))
		}
		database := bridge.Database(db)
		keyset, err := database.Keyset(query.SQL, query.Args, query.OrderBy)
		if err != nil {
			return err
		}
		at, err := startOfKeyset(ctx, keyset, after)
		if err != nil {
			return err
		}
		found, err := keyset.Inspect(ctx)
		if err != nil || !found {
			return err
		}
		var count keysetCount
		if query.Count {
			count, err = countKeyset(ctx, keyset, at.Key)
			if err != nil {
				return err
			}
		}

		pages := keysetPages[T]{keyset: keyset, size: size, fields: fields}
		// Other loops may change the rows that are yet to come, and on SQLite a read can lock out a write.
		pages.ahead = query.ReadAhead || isExport(ctx) && database.Dialect != sqlstore.SQLite
		return pages.scan(ctx, at.Key, func(row *T, key []sqlstore.KeyValue, last bool) bool {
			if query.Count {
				count.advance(last)
			}
			at.Key = key
			return yield(Item[T, KeysetCursor]{Value: *row, Cursor: at, Position: count.position, Size: count.size})
		})
	})
}

func startOfKeyset(ctx context.Context, keyset *sqlstore.Keyset, after *KeysetCursor) (KeysetCursor, error) {
	order := keyset.Order()
	if after == nil {
		return KeysetCursor{Order: order}, keyset.RefuseNulls(ctx)
	}
	if after.Order != order {
		return *after, fmt.Errorf("its stored position is in the order (%s), the keyset's is now (%s), and the position is kept: restore the order and retry the job, or restart it", after.Order, order)
	}
	return *after, nil
}

// isExport reports whether a scan's context is that of an [Export].
func isExport(ctx context.Context) bool {
	s := scopeOf(ctx)
	return s != nil && s.fingerprints.step.Sort == saved.SortExport
}
