package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/run"
)

// A Keyset reads the result of a user's query in pages, each after the key of a row.
type Keyset struct {
	session Session
	dialect Dialect
	from    string // the query, as a table named page
	args    []any
	order   []orderTerm

	sortLength int // MySQL's max_sort_length
}

type orderTerm struct {
	name, column string
	descending   bool

	typeName      string // as database/sql has it
	lengthChecked bool
}

var orderSyntax = regexp.MustCompile(`^\s*([\pL_][\pL\pN_]*)(?i:\s+(ASC|DESC))?\s*$`)

// Keyset checks the order, whose terms are a column's name and perhaps ASC or DESC.
func (db *DB[Tx]) Keyset(query string, args []any, orderBy []string) (*Keyset, error) {
	k := &Keyset{session: db.Driver, dialect: db.Dialect, args: slices.Clip(args)}
	k.from = "(" + strings.TrimRight(query, "; \t\r\n") + "\n) page" // it may end in a comment
	if len(orderBy) == 0 {
		return nil, run.Permanent(errors.New("the keyset has no OrderBy: name its columns, ending with a unique one"))
	}
	for _, term := range orderBy {
		parts := orderSyntax.FindStringSubmatch(term)
		if parts == nil {
			return nil, run.Permanent(fmt.Errorf("the keyset cannot order by %q: give the bare name of one column of the result, and perhaps DESC (name an expression with AS in the query)", term))
		}
		k.order = append(k.order, orderTerm{name: parts[1], column: "page." + k.dialect.quote(parts[1]), descending: strings.EqualFold(parts[2], "DESC")})
	}
	return k, nil
}

// Order returns the order in one spelling.
func (k *Keyset) Order() string {
	return k.join(func(t orderTerm) string { return t.name + t.direction() })
}

func (t orderTerm) direction() string {
	if t.descending {
		return " DESC"
	}
	return ""
}

func (t orderTerm) beyond() string {
	if t.descending {
		return " <"
	}
	return " >"
}

func (k *Keyset) join(text func(orderTerm) string) string {
	texts := make([]string, len(k.order))
	for i, term := range k.order {
		texts[i] = text(term)
	}
	return strings.Join(texts, ", ")
}

// RefuseNulls looks for a NULL in the key. No comparison matches one, so pages would pass it by unseen.
func (k *Keyset) RefuseNulls(ctx context.Context) error {
	for _, term := range k.order {
		query := "SELECT 1 FROM " + k.from + " WHERE " + term.column + " IS NULL LIMIT 1"
		if err := k.session.Query(ctx, query, k.args, func(Row) error { return term.null() }); err != nil {
			return err
		}
	}
	return nil
}

func (t orderTerm) null() error {
	return run.Permanent(fmt.Errorf("the keyset's column %q has a NULL, which has no place in the order: leave such rows out, or order by a COALESCE", t.name))
}

// Page reads up to limit rows after a key, or from the start. For each, dest says where the query's own
// columns go. It returns the rows' keys.
func (k *Keyset) Page(ctx context.Context, after []KeyValue, limit int, dest func() []any) (keys [][]KeyValue, err error) {
	query, args := k.pageQuery(after, limit)
	var rank int
	raw := make([]any, len(k.order))
	instants := make([]sql.NullString, len(k.order))
	var ours []any
	for i, term := range k.order {
		ours = append(ours, &raw[i])
		if k.isTimestamp(term) {
			ours = append(ours, &instants[i])
		}
	}
	ours = append(ours, &rank)
	err = k.session.Query(ctx, query, args, func(row Row) error {
		theirs := dest()
		if keys == nil {
			if err := checkColumns(row, len(theirs), len(ours)); err != nil {
				return run.Permanent(err)
			}
		}
		if err := row.Scan(slices.Concat(theirs, ours)...); err != nil {
			return err
		}
		key := make([]KeyValue, len(raw))
		for i, value := range raw {
			if value == nil {
				return k.order[i].null()
			}
			key[i] = k.dialect.keyValue(value)
			if instants[i].Valid {
				key[i] = KeyValue{instant(instants[i].String)}
			}
		}
		if keys = append(keys, key); rank != len(keys) {
			return run.Permanent(fmt.Errorf("two rows have the same (%s), so a page could end between them: end the keyset's OrderBy with a unique column", k.Order()))
		}
		return nil
	})
	return keys, cmp.Or(k.refuseLongKeys(ctx, keys), err)
}

// pageQuery adds the key and a rank to each row. The rank shows ties as the database sees them, which
// under its collation may be between texts that differ.
func (k *Keyset) pageQuery(after []KeyValue, limit int) (query string, args []any) {
	where, values := k.after(after)
	order := "ORDER BY " + k.join(func(t orderTerm) string { return t.column + t.direction() })
	ranking := "ORDER BY " + k.join(func(t orderTerm) string {
		if k.isTimestamp(t) {
			return t.seconds() + t.direction()
		}
		return t.column + t.direction()
	})
	key := k.join(func(t orderTerm) string {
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
	return fmt.Sprintf("SELECT page.*, %s, RANK() OVER (%s) FROM (SELECT * FROM %s %s %s LIMIT %d) page %[2]s",
		key, ranking, k.from, k.dialect.bind(where, len(k.args)), order, limit), append(k.args, values...)
}

// after returns the condition for the rows beyond a key, in a form that can start inside an index.
func (k *Keyset) after(key []KeyValue) (where string, args []any) {
	if key == nil {
		return "", nil
	}
	first, last := k.order[0], len(key)-1
	columns, marks, values := make([]string, len(key)), make([]string, len(key)), make([]any, len(key))
	for i, term := range k.order {
		columns[i], marks[i], values[i] = k.operands(term, key[i])
	}
	mixed := slices.ContainsFunc(k.order, func(t orderTerm) bool { return t.descending != first.descending })
	if !mixed && k.dialect != MySQL {
		return "WHERE (" + strings.Join(columns, ", ") + ")" + first.beyond() + " (" + strings.Join(marks, ", ") + ")", values
	}
	start := columns[0] + first.beyond() + "= " + marks[0]
	if _, ok := key[0].value.(instant); ok {
		start = first.around()
	}
	where, args = "WHERE "+start+" AND (", []any{values[0]}
	for i, term := range k.order[:last] {
		where += fmt.Sprintf("%s%s %s OR %[1]s = %[3]s AND (", columns[i], term.beyond(), marks[i])
		args = append(args, values[i], values[i])
	}
	return where + columns[last] + k.order[last].beyond() + " " + marks[last] + strings.Repeat(")", len(key)), append(args, values[last])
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
