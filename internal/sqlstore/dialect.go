package sqlstore

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Dialect is a family of databases.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
	SQLite   Dialect = "sqlite"
)

//go:embed schema
var schemas embed.FS

// Schema returns the statements that create the tables, or "" for an unknown dialect.
func (d Dialect) Schema() string {
	text, _ := schemas.ReadFile("schema/" + string(d) + ".sql")
	return strings.ReplaceAll(string(text), "\r", "") // a checkout on Windows may have added them
}

// bind rewrites each ? in our own SQL for the dialect. after is how many placeholders come before it,
// in the user's query.
func (d Dialect) bind(query string, after int) string {
	if d != Postgres {
		return query
	}
	var bound strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			fmt.Fprintf(&bound, "$%d", after+i)
		}
		bound.WriteString(part)
	}
	return bound.String()
}

// Quote makes a name of any text.
func (d Dialect) Quote(name string) string {
	mark := `"`
	if d == MySQL {
		mark = "`"
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// The MySQL driver's error has no method that gives its codes, and we import no driver.
var mysqlCodes = regexp.MustCompile(`^Error (\d+) \((\w{5})\): `)

// codesOf returns an error's SQLSTATE and MySQL's number for it, where it has them.
func codesOf(err error) (state, number string) {
	var postgres interface{ SQLState() string }
	if errors.As(err, &postgres) {
		return postgres.SQLState(), ""
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if codes := mysqlCodes.FindStringSubmatch(err.Error()); codes != nil {
			return codes[2], codes[1]
		}
	}
	return "", ""
}

// IsMissingTable reports whether a statement named a table, or a schema, that does not exist.
func IsMissingTable(err error) bool {
	state, _ := codesOf(err)
	return state == "42P01" || state == "3F000" || state == "42S02" || err != nil && strings.Contains(err.Error(), "no such table: baton_")
}
