package sqlload

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/sqlstore"
)

// Each file has three queries: of the table, of its columns, and of its constraints.
//
//go:embed catalog
var catalogs embed.FS

// A constraint is a unique index, a check or a foreign key.
type constraint struct {
	name       string
	sort       string
	columns    []*column
	referred   []*column // if it is a foreign key to the table itself
	nullsEqual bool
}

// The sorts of constraint.
const (
	plainKey    = "key"       // a unique index on whole columns, for all rows
	otherUnique = "unique"    // any other index by which two rows can conflict
	condition   = "condition" // the columns that decide whether such an index has a row
	selfKey     = "self"
)

func (k *constraint) isUnique() bool { return k.sort == plainKey || k.sort == otherUnique }

// describe reads what the database's catalog says of the table.
func (t *Table) describe(ctx context.Context, db sqlstore.Session) error {
	text, _ := catalogs.ReadFile("catalog/" + string(t.dialect) + ".sql") // sqldb has checked the dialect
	queries := strings.Split(strings.ReplaceAll(string(text), "\r", ""), ";\n")
	for i, read := range []func(sqlstore.Row) error{t.readTable, t.readColumn, t.readConstraint} {
		query, args := t.bindNames(queries[i])
		err := db.Query(ctx, query, args, read)
		if sqlstore.IsMissingTable(err) || err == nil && !t.found {
			return fmt.Errorf("there is no table %s: create it, and if it is in another schema name that in Into.Schema", t.quoted)
		}
		if err != nil {
			return fmt.Errorf("the table %s: %w", t.quoted, err)
		}
	}
	return nil
}

var catalogName = regexp.MustCompile(`\$(schema|table|master)`)

func (t *Table) bindNames(query string) (_ string, args []any) {
	if t.dialect == sqlstore.Postgres {
		return query, []any{t.quoted}
	}
	schema := cmp.Or(t.into.Schema, "main")
	query = catalogName.ReplaceAllStringFunc(query, func(name string) string {
		switch {
		case name == "$master":
			return t.dialect.Quote(schema) + ".sqlite_master"
		case name == "$table":
			args = append(args, t.into.Table)
		case t.dialect == sqlstore.MySQL && t.into.Schema == "":
			return "DATABASE()"
		default:
			args = append(args, schema)
		}
		return "?"
	})
	return query, args
}

func (t *Table) readTable(row sqlstore.Row) error {
	var obstacle string
	t.found = true
	if err := row.Scan(&obstacle, &t.noCopy, &t.insertsDiffer, &t.updatesDiffer); err != nil || obstacle == "" {
		return err
	}
	return mistake("it cannot be loaded, because %s", obstacle)
}

func (t *Table) readColumn(row sqlstore.Row) error {
	var d described
	if err := row.Scan(&d.name, &d.typeName, &d.declared, &d.size, &d.scale, &d.hasDefault, &d.hasSequence, &d.generated); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(t.layout, d.name, d.typeName, d.declared) // a digest takes everything
	c := newColumn(len(t.columns), d)
	c.quoted = t.dialect.Quote(c.name)
	switch t.dialect {
	case sqlstore.Postgres:
		c.setPostgres(d)
	case sqlstore.MySQL:
		c.setMySQL(d)
	case sqlstore.SQLite:
		c.setSQLite(d)
	}
	t.columns = append(t.columns, c)
	return nil
}

func (t *Table) readConstraint(row sqlstore.Row) error {
	var part constraint
	var own, referred string
	if err := row.Scan(&part.sort, &part.name, &own, &referred); err != nil {
		return err
	}
	at := slices.IndexFunc(t.constraints, func(k *constraint) bool {
		return k.name == part.name && (k.sort == part.sort || k.isUnique() && part.isUnique())
	})
	if at < 0 {
		at, t.constraints = len(t.constraints), append(t.constraints, &part)
		if part.sort == selfKey {
			t.selfKeys = append(t.selfKeys, &part)
		}
	}
	k := t.constraints[at]
	if part.sort == otherUnique {
		k.sort = otherUnique
	}
	c, _ := t.column(own) // none for an expression
	if k.isUnique() || k.sort == condition {
		t.guard(c, k.sort == condition)
	}
	k.nullsEqual = k.isUnique() && referred != ""
	if c != nil {
		k.columns = append(k.columns, c)
	}
	if k.sort == selfKey {
		to, _ := t.column(referred)
		k.referred = append(k.referred, to)
	}
	return nil
}

// guard notes that a unique index depends on a column. What is computed may depend on any.
func (t *Table) guard(c *column, inCondition bool) {
	for _, other := range t.columns {
		depends := other == c || c == nil || c.generated && !c.hasSequence
		other.guarded, other.inCondition = other.guarded || depends, other.inCondition || depends && inCondition
	}
}
