package sqlload

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/sqlstore"
)

// A statement writes or looks for some rows of one shape. Every value is an argument. Several rows are
// joined to the table t as the relation v, with a column for each of their values and n for their order.
type statement struct {
	*Table
	rows   []*Row
	shape  *shape
	values []value // of all the rows

	sql  strings.Builder
	args []any
}

func (t *Table) statement(rows []*Row) *statement {
	s := &statement{Table: t, rows: rows, shape: rows[0].shape}
	s.values = make([]value, 0, len(rows)*len(s.shape.columns))
	for _, row := range rows {
		s.values = row.appendValues(s.values)
	}
	return s
}

func (s *statement) value(row, place int) value { return s.values[row*len(s.shape.columns)+place] }

func (s *statement) write(parts ...string) {
	for _, part := range parts {
		s.sql.WriteString(part)
	}
}

func (s *statement) each(places []int, separator string, write func(place int, c *column)) {
	for i, place := range places {
		if i > 0 {
			s.write(separator)
		}
		write(place, s.shape.columns[place])
	}
}

func (s *statement) bind(arg any) string {
	s.args = append(s.args, arg)
	if s.dialect == sqlstore.Postgres {
		return "$" + strconv.Itoa(len(s.args)) + "::text"
	}
	return "?"
}

// given returns the expression for one of a row's values. A cast has no size, since that would cut the value.
func (s *statement) given(place int) string {
	c, expression := s.shape.columns[place], "v.c"+strconv.Itoa(place)
	if len(s.rows) == 1 {
		expression = s.bind(s.argument(c, s.value(0, place)))
	}
	if s.dialect == sqlstore.Postgres {
		return expression + "::" + c.cast
	}
	return expression
}

// argument returns a value as a driver takes it. PostgreSQL gets text, which every driver passes on as it is.
func (t *Table) argument(c *column, v value) any {
	switch {
	case v.kind == null:
		return nil
	case t.dialect == sqlstore.Postgres:
		return c.postgresText(v)
	case v.kind == integer || v.kind == boolean:
		return v.number
	case v.kind == float:
		return v.float()
	case v.kind == bytes:
		return append([]byte{}, v.text...)
	case v.kind == instant && c.class == instantClass:
		return time.UnixMicro(v.number)
	}
	return c.spelled(v)
}

func (c *column) postgresText(v value) string {
	if c.class == bytesClass {
		return `\x` + hex.EncodeToString([]byte(v.text))
	}
	if v.kind == instant && c.class == instantClass {
		v.offset = 0 // its seconds would be lost
	}
	return c.spelled(v)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (s *statement) array(place int) string {
	var array strings.Builder
	c, separator := s.shape.columns[place], "{"
	for row := range s.rows {
		array.WriteString(separator)
		separator = ","
		if v := s.value(row, place); v.kind == null {
			array.WriteString("NULL")
		} else {
			array.WriteByte('"')
			array.WriteString(arrayEscapes.Replace(c.postgresText(v)))
			array.WriteByte('"')
		}
	}
	array.WriteByte('}')
	return array.String()
}

// relation writes v.
func (s *statement) relation(places []int) {
	alias := func(place int) string { return "c" + strconv.Itoa(place) }
	if s.dialect == sqlstore.Postgres {
		s.write("unnest(")
		s.each(places, ", ", func(place int, _ *column) { s.write(s.bind(s.array(place)), "::text[]") })
		s.write(") WITH ORDINALITY v (")
		s.each(places, ", ", func(place int, _ *column) { s.write(alias(place)) })
		s.write(", n)")
		return
	}
	// The first part has no rows. It gives the others the types and collations of the table's columns.
	s.write("(SELECT 0 AS n, ")
	s.each(places, ", ", func(place int, c *column) { s.write(c.quoted, " AS ", alias(place)) })
	s.write(" FROM ", s.quoted, " WHERE FALSE")
	for row := range s.rows {
		s.write(" UNION ALL SELECT ", strconv.Itoa(row+1), ", ")
		s.each(places, ", ", func(place int, c *column) { s.write(s.bind(s.argument(c, s.value(row, place)))) })
	}
	s.write(") v")
}

// join writes the table, after v if there are several rows. The database must start from v, and use the key's index.
func (s *statement) join(places []int) {
	if len(s.rows) > 1 {
		s.relation(places)
		s.write(map[sqlstore.Dialect]string{sqlstore.Postgres: ", ", sqlstore.MySQL: " STRAIGHT_JOIN ", sqlstore.SQLite: " CROSS JOIN "}[s.dialect])
	}
	s.write(s.quoted, " AS t")
}

func (s *statement) whereKey() {
	s.write(" WHERE ")
	s.each(s.shape.key, " AND ", func(place int, c *column) { s.write("t.", c.quoted, " = ", s.given(place)) })
}

func (s *statement) insert() *statement {
	places := make([]int, len(s.shape.columns))
	for i := range places {
		places[i] = i
	}
	s.write("INSERT INTO ", s.quoted, " (", s.shape.names, ") ")
	if s.dialect == sqlstore.Postgres {
		s.write("SELECT ")
		s.each(places, ", ", func(place int, _ *column) { s.write(s.given(place)) })
		if len(s.rows) > 1 {
			s.write(" FROM ")
			s.relation(places)
		}
		return s
	}
	marks := "(?" + strings.Repeat(",?", len(places)-1) + ")"
	s.write("VALUES ", marks, strings.Repeat(","+marks, len(s.rows)-1))
	s.args = make([]any, 0, len(s.rows)*len(places))
	for row := range s.rows {
		for place, c := range s.shape.columns {
			s.args = append(s.args, s.argument(c, s.value(row, place)))
		}
	}
	return s
}

func (s *statement) update() *statement {
	places, prefix := slices.Concat(s.shape.key, s.shape.updated), ""
	s.write("UPDATE ")
	if s.dialect == sqlstore.MySQL {
		prefix = "t."
		s.join(places)
	} else {
		s.write(s.quoted, " AS t")
	}
	s.write(" SET ")
	s.each(s.shape.updated, ", ", func(place int, c *column) { s.write(prefix, c.quoted, " = ", s.given(place)) })
	if s.dialect != sqlstore.MySQL && len(s.rows) > 1 {
		s.write(" FROM ")
		s.relation(places)
	}
	s.whereKey()
	return s
}

// lookup gives the order of each row whose key exists, and whether its update must keep its place among the
// others: because it frees or takes a unique value, or another row has its key.
func (s *statement) lookup() *statement {
	places := s.shape.key
	if len(s.rows) > 1 {
		s.write("SELECT v.n, FALSE")
	} else {
		s.write("SELECT 1, FALSE")
	}
	if s.into.Update {
		places = slices.Concat(places, s.shape.guarded)
		s.each(s.shape.guarded, "", func(place int, c *column) { s.write(" OR ", s.differs("t."+c.quoted, s.given(place))) })
	}
	if s.into.Update && len(s.rows) > 1 {
		s.write(" OR COUNT(*) OVER (PARTITION BY ")
		s.each(s.shape.key, ", ", func(_ int, c *column) { s.write("t.", c.quoted) })
		s.write(") > 1")
	}
	s.write(" FROM ")
	s.join(places)
	s.whereKey()
	// PostgreSQL would write to each row to lock it, and its update tells if one has gone. MySQL would read a snapshot.
	if s.dialect == sqlstore.MySQL || s.dialect == sqlstore.Postgres && s.into.Update && len(s.rows) == 1 {
		s.write(" FOR UPDATE")
	}
	return s
}

func (s *statement) differs(stored, given string) string {
	switch s.dialect {
	case sqlstore.Postgres:
		return stored + "::text IS DISTINCT FROM " + given + "::text" // not every type has an equality
	case sqlstore.MySQL:
		return "NOT (" + stored + " <=> " + given + ")"
	}
	return stored + " IS NOT " + given
}

// former gives the values that one row's guarded columns have now.
func (s *statement) former() *statement {
	s.write("SELECT ")
	s.each(s.shape.guarded, ", ", func(_ int, c *column) {
		s.write("t.", c.quoted)
		if s.dialect == sqlstore.Postgres && c.class != bytesClass {
			s.write("::text")
		}
	})
	s.write(" FROM ", s.quoted, " AS t")
	s.whereKey()
	return s
}
