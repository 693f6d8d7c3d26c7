package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/run"
)

// bytesPerCharacter is how much of max_sort_length one character may take.
const bytesPerCharacter = 4

// Inspect learns the types of the key, which decide how it is compared, and reports whether there may be
// rows. It comes before the first page.
func (k *Keyset) Inspect(ctx context.Context) (found bool, err error) {
	if k.dialect == SQLite {
		return true, nil
	}
	if k.dialect == Postgres {
		return k.inspectPostgres(ctx)
	}
	return k.inspectMySQL(ctx)
}

// exactTypes are those of PostgreSQL in which equal values have one text. Numbers with decimals do not.
var exactTypes = []string{"smallint", "integer", "bigint", "uuid", "bytea", "date", "timestamp with time zone", "timestamp without time zone"}

func (k *Keyset) inspectPostgres(ctx context.Context) (found bool, err error) {
	names := make([]any, len(k.order))
	for i := range k.order {
		names[i] = &k.order[i].typeName
	}
	// COALESCE looks through a domain to its type.
	columns := k.join(func(t orderTerm) string { return "pg_typeof(COALESCE(" + t.column + ", NULL))::text" })
	err = k.session.Query(ctx, "SELECT "+columns+" FROM "+k.from+" LIMIT 1", k.args, func(row Row) error {
		found = true
		return row.Scan(names...)
	})
	for i, term := range k.order {
		k.order[i].exact = slices.Contains(exactTypes, term.typeName)
	}
	k.ranked = !slices.ContainsFunc(k.order, func(t orderTerm) bool { return t.exact })
	return found, err
}

func (k *Keyset) inspectMySQL(ctx context.Context) (found bool, err error) {
	columns := k.join(func(t orderTerm) string { return t.column })
	err = k.session.Query(ctx, "SELECT "+columns+" FROM "+k.from+" LIMIT 1", k.args, func(row Row) error {
		found = true
		types, err := row.(*sql.Rows).ColumnTypes() // only PostgreSQL has another driver
		for i, column := range types {
			k.order[i].typeName = column.DatabaseTypeName()
		}
		return err
	})
	if err != nil {
		return false, err
	}
	k.ranked = !slices.ContainsFunc(k.order, func(t orderTerm) bool { return strings.HasSuffix(t.typeName, "INT") })
	for _, term := range k.order {
		if slices.Contains([]string{"ENUM", "SET", "BIT", "FLOAT", "JSON"}, term.typeName) {
			return false, run.Permanent(fmt.Errorf("the keyset's column %q is of type %s, which MySQL does not compare as it sorts: order by a CAST of it", term.name, term.typeName))
		}
	}
	err = k.session.Query(ctx, "SELECT @@max_sort_length", nil, func(row Row) error { return row.Scan(&k.sortLength) })
	return found, err
}

// MySQL sorts a TIMESTAMP by its instant, but shows and compares it as the session's local time, which comes
// twice when clocks go back. So a key within a few hours of that is kept and compared as an instant.
const clockChangeSeconds = 3 * 60 * 60

// An instant is the seconds since 1970, in decimal.
type instant string

func (k *Keyset) isTimestamp(t orderTerm) bool {
	return k.dialect == MySQL && t.typeName == "TIMESTAMP"
}

func (t orderTerm) seconds() string { return "UNIX_TIMESTAMP(" + t.column + ")" }

// instantIfRepeated is NULL unless clocks go back near the column's time.
func (t orderTerm) instantIfRepeated() string {
	return fmt.Sprintf("IF(TIMESTAMPDIFF(SECOND, FROM_UNIXTIME(%[1]s - %[2]d), FROM_UNIXTIME(%[1]s + %[2]d)) < 2 * %[2]d, CAST(%[1]s AS CHAR), NULL)",
		t.seconds(), clockChangeSeconds)
}

const secondsPlaceholder = "CAST(? AS DECIMAL(20, 6))"

// around is a condition that an index can serve, for the rows from some hours before an instant.
func (t orderTerm) around() string {
	margin := -2 * clockChangeSeconds
	if t.descending {
		margin = -margin
	}
	return fmt.Sprintf("%s%s FROM_UNIXTIME(%s + %d)", t.column, t.beyond(), secondsPlaceholder, margin)
}

// operands returns the two sides of a comparison with a value of the key, and its argument.
func (k *Keyset) operands(t orderTerm, key KeyValue) (column, placeholder string, arg any) {
	if seconds, ok := key.value.(instant); ok {
		return t.seconds(), secondsPlaceholder, string(seconds)
	}
	if k.dialect == Postgres && t.typeName == "bytea" { // lib/pq would take the text for the bytes themselves
		return t.column, "CAST(CAST(? AS text) AS bytea)", key.value
	}
	return t.column, "?", key.value
}

// refuseLongKeys fails if MySQL, which sorts by no more than the start of a text, could misplace a row.
// It asks once for each column, and only when a key is long enough for that.
func (k *Keyset) refuseLongKeys(ctx context.Context, keys []KeyValue) error {
	if k.dialect != MySQL {
		return nil
	}
	sorted := k.sortLength / bytesPerCharacter
	for i, value := range keys {
		term := &k.order[i%len(k.order)]
		if term.lengthChecked || value.length() <= sorted {
			continue
		}
		query := fmt.Sprintf("SELECT 1 FROM %s WHERE CHAR_LENGTH(%s) >= %d GROUP BY LEFT(%[2]s, %[3]d) HAVING MIN(%[2]s) <> MAX(%[2]s) LIMIT 1", k.from, term.column, sorted)
		err := k.session.Query(ctx, query, k.args, func(Row) error {
			return run.Permanent(fmt.Errorf("the keyset's column %q has values that share their first %d characters, and MySQL may sort by no more than those: "+
				"raise max_sort_length to %d times the longest value and retry the job, or order by a shorter column", term.name, sorted, bytesPerCharacter))
		})
		if err != nil {
			return err
		}
		term.lengthChecked = true
	}
	return nil
}
