package sqlload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/sqlstore"
)

// Into is sqldb.Into.
type Into struct {
	Schema string
	Table  string
	Key    []string
	Update bool
}

// A Table is the target of a load. It does not change once it is open.
type Table struct {
	dialect sqlstore.Dialect
	into    Into
	quoted  string
	found   bool

	columns     []*column
	layout      *xxhash.Digest // of their names and types
	key         []*column
	constraints []*constraint
	selfKeys    []*constraint // those by which a row refers to another of the table

	noCopy        bool
	insertsDiffer bool // a bulk insert could succeed where single ones would not
	updatesDiffer bool // so could a bulk update, or a write in another order
}

func mistake(format string, args ...any) error { return run.Permanent(fmt.Errorf(format, args...)) }

// Open reads the table's definition, and checks the key against it.
func Open(ctx context.Context, db sqlstore.Session, dialect sqlstore.Dialect, into Into) (*Table, error) {
	if into.Table == "" || strings.ContainsRune(into.Schema+into.Table, 0) {
		return nil, mistake("Into.Table is %q: give the name of a table", into.Table)
	}
	if into.Update && len(into.Key) == 0 {
		return nil, mistake("Into.Update needs a Key, to say which row is updated")
	}
	t := &Table{dialect: dialect, into: into, quoted: dialect.Quote(into.Table), layout: xxhash.New()}
	if into.Schema != "" {
		t.quoted = dialect.Quote(into.Schema) + "." + t.quoted
	}
	if err := t.describe(ctx, db); err != nil {
		return nil, err
	}
	for _, name := range into.Key {
		c, err := t.column(name)
		if err != nil {
			return nil, fmt.Errorf("Into.Key: %w", err)
		}
		if dialect == sqlstore.MySQL && c.single {
			return nil, mistake("the Key %q is a FLOAT, which equals no number as it was written", name)
		}
		t.key = append(t.key, c)
		// In bulk, MySQL would compare such keys as floats.
		t.updatesDiffer = t.updatesDiffer || dialect == sqlstore.MySQL && (c.class == decimalClass || c.unsigned64)
	}
	if t.key != nil && !slices.ContainsFunc(t.constraints, t.makesKeyUnique) {
		return nil, fmt.Errorf("the table %s has no unique index on the Key %q, so that could match several rows: add one, on whole columns, with no WHERE or COLLATE", t.quoted, into.Key)
	}
	return t, nil
}

func (t *Table) makesKeyUnique(k *constraint) bool {
	return k.sort == plainKey && !slices.ContainsFunc(k.columns, func(c *column) bool { return !slices.Contains(t.key, c) })
}

// refusesNull reports whether a NULL must not be sent. Once MySQL has refused one in a table with triggers, it
// refuses good updates of that column too.
func (t *Table) refusesNull(c *column) bool {
	return slices.Contains(t.key, c) || c.required && t.into.Update && t.updatesDiffer
}

// column finds one by its name or, failing that, whatever the name's case and spacing. Its error is not
// permanent, since a migration may be on its way.
func (t *Table) column(name string) (*column, error) {
	var alike []*column
	var names []string
	wanted := folded(name)
	for _, c := range t.columns {
		if c.name == name {
			return c, nil
		}
		if name != "" && c.folded == wanted {
			alike = append(alike, c)
		}
		names = append(names, c.name)
	}
	if len(alike) != 1 {
		return nil, fmt.Errorf("the table %s has no column %q: it has %q", t.quoted, name, names)
	}
	return alike[0], nil
}

func folded(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// culprit returns the column that the database's refusal is about, if it is about one.
func (t *Table) culprit(r sqlstore.Refusal) *column {
	for _, k := range t.constraints {
		if r.Column == "" && r.Constraint != "" && k.name == r.Constraint && len(k.columns) == 1 {
			return k.columns[0]
		}
	}
	c, _ := t.column(r.Column)
	return c
}
