package sqlstore

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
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

// bind rewrites the placeholders of SQL that we wrote, which come after so many others.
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

// quote takes a name with no quotes in it.
func (d Dialect) quote(name string) string {
	if d == MySQL {
		return "`" + name + "`"
	}
	return `"` + name + `"`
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

func isMissingTable(err error) bool {
	state, _ := codesOf(err)
	return state == "42P01" || state == "42S02" || strings.Contains(err.Error(), "no such table: baton_")
}

// IsRefusal reports whether the database objected to the values in a statement: they break a constraint,
// do not fit a column, or made a trigger raise an error. A deadlock, a lost connection or a mistake in
// the SQL is no refusal, since it says nothing about the row.
func (d Dialect) IsRefusal(err error) bool {
	if d == SQLite {
		const tooBig, constraint, mismatch = 18, 19, 20
		var coded interface{ Code() int }
		if errors.As(err, &coded) {
			return slices.Contains([]int{tooBig, constraint, mismatch}, coded.Code()&0xff)
		}
		return strings.Contains(err.Error(), "constraint failed") // the cgo driver's error has no such method
	}
	const truncated, wrongValue, check = "1265", "1366", "3819" // MySQL gives these a general SQLSTATE
	state, number := codesOf(err)
	return strings.HasPrefix(state, "22") || strings.HasPrefix(state, "23") || state == "P0001" || state == "45000" ||
		number == truncated || number == wrongValue || number == check
}
