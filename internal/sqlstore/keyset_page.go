package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/run"
)

// A Page is rows in the order of a keyset.
type Page[T any] struct {
	Rows []T

	keys  []KeyValue // of each row in turn
	width int
}

// Key returns the key of a row.
func (p *Page[T]) Key(row int) []KeyValue {
	return slices.Clip(p.keys[row*p.width : (row+1)*p.width])
}

var errMayTie = errors.New("two keys may be equal")

// ReadPage reads up to limit rows after a key, or from the start. For each, fields says where the query's
// own columns go. Calls on one keyset must not overlap.
func ReadPage[T any](ctx context.Context, k *Keyset, after []KeyValue, limit int, fields func(*T) []any) (*Page[T], error) {
	page, err := scanPage(ctx, k, after, limit, fields)
	if errors.Is(err, errMayTie) {
		k.ranked = true
		page, err = scanPage(ctx, k, after, limit, fields)
	}
	return page, cmp.Or(k.refuseLongKeys(ctx, page.keys), err)
}

func scanPage[T any](ctx context.Context, k *Keyset, after []KeyValue, limit int, fields func(*T) []any) (*Page[T], error) {
	page := &Page[T]{width: len(k.order)}
	if after != nil { // a first page may well be short
		page.Rows = make([]T, 0, min(limit, 1024))
		page.keys = make([]KeyValue, 0, cap(page.Rows)*page.width)
	}
	added := k.newAddedColumns()
	var dest []any
	query, args := k.pageQuery(after, limit)
	err := k.session.Query(ctx, query, args, func(row Row) (err error) {
		var zero T
		n := len(page.Rows)
		page.Rows = append(page.Rows, zero)
		theirs := fields(&page.Rows[n])
		if n == 0 {
			if err := checkColumns(row, len(theirs), len(added.dest)); err != nil {
				return run.Permanent(err)
			}
		}
		dest = append(append(dest[:0], theirs...), added.dest...)
		if err := row.Scan(dest...); err != nil {
			return err
		}
		page.keys, err = k.appendKey(page.keys, added)
		switch {
		case err != nil || n == 0:
			return err
		case k.ranked && added.rank != n+1:
			return run.Permanent(fmt.Errorf("two rows have the same (%s), so a page could end between them: end the keyset's OrderBy with a unique column", k.Order()))
		case !k.ranked && !k.plainlyDiffer(page.Key(n-1), page.Key(n)):
			return errMayTie
		}
		return nil
	})
	return page, err
}

// plainlyDiffer reports whether two keys differ under any collation.
func (k *Keyset) plainlyDiffer(a, b []KeyValue) bool {
	for i := range k.order {
		if differAs[int64](a[i], b[i]) || differAs[uint64](a[i], b[i]) || k.order[i].exact && differAs[string](a[i], b[i]) {
			return true
		}
	}
	return false
}

// addedColumns takes what pageQuery adds to a row.
type addedColumns struct {
	key      []any
	instants []sql.NullString
	rank     int

	dest []any // pointers to those, in the query's order
}

func (k *Keyset) newAddedColumns() *addedColumns {
	added := &addedColumns{key: make([]any, len(k.order)), instants: make([]sql.NullString, len(k.order))}
	for i, term := range k.order {
		added.dest = append(added.dest, &added.key[i])
		if k.isTimestamp(term) {
			added.dest = append(added.dest, &added.instants[i])
		}
	}
	if k.ranked {
		added.dest = append(added.dest, &added.rank)
	}
	return added
}

func (k *Keyset) appendKey(keys []KeyValue, added *addedColumns) ([]KeyValue, error) {
	for i, value := range added.key {
		switch {
		case value == nil:
			return keys, k.order[i].null()
		case added.instants[i].Valid:
			keys = append(keys, KeyValue{instant(added.instants[i].String)})
		default:
			keys = append(keys, k.dialect.keyValue(value))
		}
	}
	return keys, nil
}

// pageQuery adds the key to each row, and perhaps a rank. The rank shows ties as the database sees them,
// which under its collation may be between texts that differ.
func (k *Keyset) pageQuery(after []KeyValue, limit int) (query string, args []any) {
	added := k.join(func(t orderTerm) string {
		switch {
		case k.isTimestamp(t):
			return t.column + ", " + t.instantIfRepeated()
		case k.dialect == Postgres:
			return t.column + "::text" // every type comes back from its text
		case k.dialect == SQLite:
			return "+" + t.column // as stored: a driver would parse a time, and write it back in another form
		}
		return t.column
	})
	if k.ranked {
		added += ", RANK() OVER (ORDER BY " + k.join(func(t orderTerm) string {
			if k.isTimestamp(t) {
				return t.seconds() + t.direction()
			}
			return t.column + t.direction()
		}) + ")"
	}
	rows, args := k.rowsAfter(after)
	order := "ORDER BY " + k.join(func(t orderTerm) string { return t.column + t.direction() })
	return fmt.Sprintf("SELECT page.*, %s FROM (SELECT * %s %s LIMIT %d) page %[3]s", added, rows, order, limit), args
}

// checkColumns needs database/sql. With pgx, Scan reports a wrong count.
func checkColumns(row Row, fields, added int) error {
	rows, ok := row.(*sql.Rows)
	if !ok {
		return nil
	}
	names, err := rows.Columns()
	if columns := len(names) - added; err == nil && columns != fields {
		return fmt.Errorf("the keyset's query has %d columns, and there are %d fields to scan them into", columns, fields)
	}
	return err
}
