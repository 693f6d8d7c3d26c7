package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/saved"
)

// A Cause is why a row was refused. It is the row's code in the report.
type Cause string

// The causes.
const (
	Duplicate  Cause = "refused.unique"
	Check      Cause = "refused.check"
	ForeignKey Cause = "refused.foreign_key"
	Required   Cause = "refused.required"
	TooLong    Cause = "refused.length"
	OutOfRange Cause = "refused.range"
	TooPrecise Cause = "refused.precision"
	Invalid    Cause = "refused.invalid"
	Trigger    Cause = "refused.trigger"
	Policy     Cause = "refused.policy"
)

var messages = map[Cause]string{
	Duplicate:  "another row has this value already",
	Check:      "this breaks a rule for such rows",
	ForeignKey: "this refers to something that does not exist, or is still referred to",
	Required:   "a value is required",
	TooLong:    "the value is too long",
	OutOfRange: "the value is out of range",
	TooPrecise: "the value is more precise than can be stored",
	Invalid:    "the value is not valid here",
	Trigger:    "this breaks a rule for such rows",
	Policy:     "such a row may not be stored",
}

// Message is for a customer, so it tells nothing of the database.
func (c Cause) Message() string { return messages[c] }

// A Refusal is a database's objection to the values in a statement.
type Refusal struct {
	Cause      Cause
	Column     string // these three are empty unless it says
	Constraint string
	Context    string // where PostgreSQL was
	Detail     string // its own words
}

// Problem returns the refusal as a line of a report.
func (r Refusal) Problem() saved.RowError {
	return saved.RowError{Code: string(r.Cause), Column: r.Column, Message: r.Cause.Message(), Detail: r.Detail}
}

// Refusal reports whether the database or its driver objected to the values in a statement: they break a
// constraint, do not fit a column, or made a trigger raise an error. A deadlock, a lost connection or a
// mistake in the SQL is no refusal, since it says nothing about the row.
func (d Dialect) Refusal(err error) (r Refusal, refused bool) {
	if err == nil {
		return r, false
	}
	switch d {
	case Postgres:
		r = postgresRefusal(err)
	case MySQL:
		r = mysqlRefusal(err)
	case SQLite:
		r = sqliteRefusal(err)
	}
	r.Cause, r.Detail = cmp.Or(r.Cause, driverCause(err.Error())), cmp.Or(r.Detail, err.Error())
	return r, r.Cause != ""
}

// driverCause knows the values that pgx and database/sql refuse before they send them. A type for which pgx has
// no encoding is the program's fault.
func driverCause(text string) Cause {
	switch {
	case strings.Contains(text, "uint64 values with high bit set"):
		return OutOfRange
	case !strings.Contains(text, "unable to encode") || strings.Contains(text, "cannot find encode plan"):
		return ""
	case strings.Contains(text, "than maximum value") || strings.Contains(text, "than minimum value"):
		return OutOfRange
	}
	return Invalid
}

var postgresCauses = map[string]Cause{
	"23505": Duplicate, "23P01": Duplicate, "23503": ForeignKey, "23001": ForeignKey, "23502": Required, "22004": Required,
	"22001": TooLong, "22003": OutOfRange, "22008": OutOfRange, "428C9": Invalid, "P0": Trigger, "22": Invalid, "23": Check,
}

// postgresKey matches the start of "Key (email)=(…)" in any language.
var postgresKey = regexp.MustCompile(`^[^(]*\("?([^(),"]+)"?\)=\(`)

func postgresRefusal(err error) (r Refusal) {
	reply, ok := errors.AsType[postgresError](err)
	if !ok {
		return r
	}
	state, routine := reply.SQLState(), textField(reply, "Routine")
	r.Cause = cmp.Or(postgresCauses[state], postgresCauses[state[:min(len(state), 2)]])
	switch {
	case state == "2200H": // a sequence has run out
		r.Cause = ""
	case routine == "exec_stmt_raise" && r.Cause == "" && !slices.Contains([]string{"08", "40", "53", "55", "57"}, state[:2]): // those ask for a retry
		r.Cause = Trigger
	case state == "21000" && (routine == "ExecOnConflictUpdate" || routine == "ExecMergeMatched"): // one statement has a key twice
		r.Cause = Duplicate
	case routine == "ExecWithCheckOptions":
		r.Cause = Policy
	case state == "54000" && textField(reply, "ConstraintName", "Constraint") != "" || routine == "index_form_tuple_context" || routine == "index_form_tuple":
		r.Cause = TooLong // for an index
	}
	r.Column, r.Constraint = textField(reply, "ColumnName", "Column"), textField(reply, "ConstraintName", "Constraint")
	r.Context, r.Detail = textField(reply, "Where"), strings.TrimSpace(err.Error()+" "+textField(reply, "Detail"))
	r.Column = cmp.Or(r.Column, submatch(postgresKey, textField(reply, "Detail")))
	return r
}

type postgresError interface {
	error
	SQLState() string
}

// textField reads a field of pgx's or lib/pq's error, which have no methods for them.
func textField(err error, names ...string) string {
	if v := reflect.Indirect(reflect.ValueOf(err)); v.Kind() == reflect.Struct {
		for _, name := range names {
			if field := v.FieldByName(name); field.Kind() == reflect.String {
				return field.String()
			}
		}
	}
	return ""
}

func submatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return cmp.Or(match[1:]...)
	}
	return ""
}

// mysqlCauses are by an error's number, and else by its SQLSTATE or the class of that.
var mysqlCauses = map[string]Cause{
	"1062": Duplicate, "1586": Duplicate, "1451": ForeignKey, "1452": ForeignKey, "1216": ForeignKey, "1217": ForeignKey,
	"1048": Required, "1263": Required, "1364": Required, "1406": TooLong, "1264": OutOfRange, "1690": OutOfRange,
	"1265": Invalid, "1366": Invalid, "1292": Invalid, "1299": Invalid, "1300": Invalid, "1411": Invalid, "1977": Invalid,
	"1267": Invalid, "1270": Invalid, "1271": Invalid, "3988": Invalid, // a text that the column's character set lacks
	"3819": Check, "4025": Check, "1644": Trigger, "1643": Trigger, "22": Invalid, "23": Check,
}

var (
	mysqlColumn = regexp.MustCompile("(?:^Column|^Field|for column) '([^']+)'|for column `.*`\\.`([^`]+)` at row|FOREIGN KEY \\(`([^`]+)`\\)|^CONSTRAINT `[^`.]+\\.([^`]+)` failed")
	mysqlKey    = regexp.MustCompile(`for key '(?:[^'.]+\.)?([^']+)'$`)
)

func mysqlRefusal(err error) (r Refusal) {
	state, number := codesOf(err)
	_, message, _ := strings.Cut(err.Error(), "): ")
	r.Cause = cmp.Or(mysqlCauses[number], mysqlCauses[state], mysqlCauses[state[:min(len(state), 2)]])
	switch {
	case number == "167" || number == "1644" && strings.HasPrefix(state, "40"): // a sequence has run out, or a trigger asks for a retry
		r.Cause = ""
	case r.Cause == Duplicate:
		r.Constraint = submatch(mysqlKey, message)
	default:
		r.Column = submatch(mysqlColumn, message)
	}
	return r
}

// Warning returns, as an error, MySQL's first warning that the last statement changed a value to make it fit.
func Warning(ctx context.Context, tx Session) (changed error) {
	err := tx.Query(ctx, "SHOW WARNINGS", nil, func(row Row) error {
		var level, number, message string
		err := row.Scan(&level, &number, &message)
		if changed == nil && mysqlCauses[number] != "" {
			changed = fmt.Errorf("Error %s (01000): %s", number, message) //nolint:staticcheck // as the driver spells one
		}
		return err
	})
	return cmp.Or(err, changed)
}

var (
	sqliteCauses = map[string]Cause{"UNIQUE": Duplicate, "CHECK": Check, "FOREIGN KEY": ForeignKey, "NOT NULL": Required}
	sqliteCause  = regexp.MustCompile(`(UNIQUE|CHECK|FOREIGN KEY|NOT NULL) constraint failed`)
	sqliteColumn = regexp.MustCompile(`(?:UNIQUE|NOT NULL) constraint failed: [^,]*\.([^,.]+?)(?: \(\d+\))?$`)
)

func sqliteRefusal(err error) (r Refusal) {
	const tooBig, constraint, mismatch = 18, 19, 20
	code := 0
	for cause := err; cause != nil && code == 0; cause = errors.Unwrap(cause) {
		if coded, ok := cause.(interface{ Code() int }); ok {
			code = coded.Code()
		} else if v := reflect.ValueOf(cause); v.Kind() == reflect.Struct && v.FieldByName("Code").CanInt() { // the cgo driver
			code = int(v.FieldByName("Code").Int())
		}
	}
	byCode := map[int]Cause{tooBig: TooLong, constraint: Trigger, mismatch: Invalid}
	if strings.Contains(err.Error(), "cannot store") { // in a STRICT table
		byCode[constraint] = Invalid
	}
	return Refusal{Cause: cmp.Or(sqliteCauses[submatch(sqliteCause, err.Error())], byCode[code&0xff]), Column: submatch(sqliteColumn, err.Error())}
}
