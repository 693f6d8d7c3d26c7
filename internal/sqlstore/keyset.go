package sqlstore

import (
	"context"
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

	sortLength int  // MySQL's max_sort_length
	ranked     bool // the database is asked to look for ties, since the keys alone do not rule them out
}

type orderTerm struct {
	name, column string
	descending   bool

	typeName      string // as pg_typeof has it, or for MySQL, database/sql
	exact         bool   // values that the database takes as equal have the same text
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
		k.order = append(k.order, orderTerm{name: parts[1], column: "page." + k.dialect.Quote(parts[1]), descending: strings.EqualFold(parts[2], "DESC")})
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

// Count returns how many rows come after a key, or with nil, how many there are.
func (k *Keyset) Count(ctx context.Context, after []KeyValue) (count int64, err error) {
	rows, args := k.rowsAfter(after)
	err = k.session.Query(ctx, "SELECT COUNT(*) "+rows, args, func(row Row) error { return row.Scan(&count) })
	return count, err
}

// rowsAfter returns the FROM and WHERE of the rows beyond a key.
func (k *Keyset) rowsAfter(key []KeyValue) (clauses string, args []any) {
	where, values := k.after(key)
	return "FROM " + k.from + " " + k.dialect.bind(where, len(k.args)), append(k.args, values...)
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
