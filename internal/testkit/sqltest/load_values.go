package sqltest

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

var (
	berlin  = time.FixedZone("", 3600)
	noon    = time.Date(2024, 2, 29, 12, 0, 0, 0, berlin)
	newYear = time.Date(1969, 1, 1, 0, 0, 0, 0, berlin)
)

// A valueCase is a value, and what a column must hold for it, as SQL, or the code that it is refused with.
type valueCase struct {
	value any
	want  string
}

// valueCases are by the dialects that they are for, by initial, and the column's type.
var valueCases = map[string][]valueCase{
	"pms bigint": {
		{int8(-3), "-3"}, {int64(math.MinInt64), "-9223372036854775807 - 1"}, {"+007", "7"}, {2.0, "2"}, {"3.00", "3"}, {true, "1"}, {nil, "NULL"},
		{new(5), "5"}, {slog.LevelWarn, "4"}, {sql.Null[int]{V: 6, Valid: true}, "6"}, {sql.NullInt64{}, "NULL"},
		{2.5, "precision"}, {"1e3", "invalid"}, {"12abc", "invalid"}, {"", "invalid"}, {uint64(math.MaxUint64), "range"}, {1e30, "range"}, {noon, "invalid"},
	},
	"pm integer":        {{math.MaxInt32, "2147483647"}, {3_000_000_000, "range"}},
	"pm smallint":       {{-32768, "-32768"}, {32768, "range"}},
	"m bigint unsigned": {{uint64(math.MaxUint64), "18446744073709551615"}, {-1, "range"}},
	"pm decimal(12, 5)": {
		{"-1234567.12345", "-1234567.12345"}, {0.00001, "0.00001"}, {10000, "10000"}, {"0", "0"}, {"-0.0", "0"}, {".5", "0.5"}, {"1.5000000", "1.5"},
		{"1.000001", "precision"}, {"12345678", "range"}, {math.NaN(), "invalid"}, {"1,5", "invalid"},
	},
	"p numeric":                         {{"123456789012345678901234567890.0000000001", "123456789012345678901234567890.0000000001"}},
	"s decimal(30, 2)":                  {{"12.50", "12.5"}, {"1234567890123456.78", "precision"}},
	"pms double precision":              {{0.1, "0.1"}, {float32(0.1), "0.1"}, {"1.25", "1.25"}, {3, "3"}, {int64(1<<53 + 1), "precision"}, {math.NaN(), "invalid"}},
	"p real":                            {{0.1, "0.1::real"}, {sql.Null[float32]{V: 0.1, Valid: true}, "0.1::real"}, {16777217, "precision"}, {0.123456789, "precision"}},
	"m float":                           {{0.5, "0.5"}, {16777217, "precision"}},
	"pm varchar(3)":                     {{"äöü", "'äöü'"}, {12, "'12'"}, {"", "''"}, {"abcd", "length"}, {"abc  ", "length"}, {"\xff", "invalid"}},
	"p text":                            {{"a\x00b", "invalid"}, {netip.MustParseAddr("::1"), "'::1'"}},
	"m tinytext CHARACTER SET utf8mb4":  {{"a", "'a'"}, {strings.Repeat("x", 255) + " ", "length"}, {strings.Repeat("ä", 150), "length"}, {"b", "'b'"}},
	"m bit(8)":                          {{5, "5"}, {1, "1"}, {256, "range"}},
	"m double(5, 2)":                    {{123.5, "123.5"}, {12345.5, "range"}},
	"m binary(2)":                       {{[]byte{1, 0}, "x'0100'"}, {[]byte{1}, "invalid"}},
	"m set('a', 'b')":                   {{"a,b", "'a,b'"}, {3, "invalid"}},
	"pms varchar(9)":                    {{slog.LevelWarn, "'WARN'"}},
	"p numeric(9, 2)[]":                 {{`{0.12, NULL,"3"}`, "'{0.12,NULL,3}'"}, {"{0.125}", "precision"}},
	"p date[]":                          {{"{03/04/2024}", "invalid"}},
	"p name":                            {{strings.Repeat("x", 64), "length"}},
	"m varchar(9) CHARACTER SET latin1": {{"a", "'a'"}, {"日本", "invalid"}},
	"m enum('a', 'it''s')":              {{"it's", "'it''s'"}, {1, "invalid"}, {"b", "invalid"}},
	"ps boolean":                        {{true, "TRUE"}, {"false", "FALSE"}, {2, "invalid"}},
	"pms date":                          {{newYear, "'1969-01-01'"}, {"2024-02-29", "'2024-02-29'"}, {noon, "precision"}, {"03/04/2024", "invalid"}},
	"p timestamptz":                     {{noon.Add(1500), "'2024-02-29 11:00:00.000001Z'"}, {"1969-01-01T00:00:00+01:00", "'1968-12-31 23:00Z'"}, {"2024-01-01 10:00:00", "invalid"}},
	"p timestamp(0)":                    {{noon, "'2024-02-29 12:00'"}, {noon.Add(time.Millisecond), "precision"}},
	"m datetime":                        {{noon, "'2024-02-29 11:00'"}, {noon.Add(time.Millisecond), "precision"}},
	"s datetime":                        {{noon, "'2024-02-29 12:00:00+01:00'"}, {"007", "invalid"}},
	"p uuid":                            {{"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"}, {"a0", "invalid"}},
	"p jsonb":                           {{`{"a": [1]}`, `'{"a":[1]}'`}, {[]byte("2"), "'2'"}, {"{", "invalid"}},
	"p bytea":                           {{[]byte{0, 0xff}, `'\x00ff'`}},
	"ms blob":                           {{[]byte{0, 0xff}, "x'00ff'"}, {[]byte{}, "x''"}},
	"p interval":                        {{-90 * time.Minute, "'-1.5 hours'"}, {"1 day", "'1 day'"}, {"soon", "invalid"}, {"5", "invalid"}, {sql.Null[time.Duration]{V: time.Hour, Valid: true}, "'1 hour'"}},
	"pm time(0)":                        {{"09:30:00.000", "'09:30'"}, {90 * time.Minute, "'01:30'"}, {"09:30:00.5", "precision"}, {noon, "invalid"}, {930, "invalid"}, {"930", "invalid"}, {"2024-01-01 10:00:00", "invalid"}},
	"p integer[]":                       {{"{1,2}", "'{1,2}'"}, {"{3000000000}", "range"}},
}

func loadValueTests[Tx any]() []test[Tx] {
	return []test[Tx]{{"a value is stored exactly or refused", func(f *fixture[Tx]) {
		for name, cases := range valueCases {
			dialects, columnType, _ := strings.Cut(name, " ")
			if !strings.Contains(dialects, string(f.tables.Dialect[:1])) {
				continue
			}
			f.kinds++
			table := fmt.Sprint("values", f.kinds)
			f.exec(fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, v %s)", table, columnType))
			// They are inserted, and then written over NULLs: in bulk, and singly.
			f.checkValues(sqldb.Into{Table: table}, columnType, cases)
			for _, size := range []int{100, 1} {
				f.exec("UPDATE " + table + " SET v = NULL")
				f.checkValues(sqldb.Into{Table: table, Key: []string{"id"}, Update: true}, columnType, cases, iteration.BatchSize(size))
			}
		}
	}}}
}

func (f *fixture[Tx]) checkValues(into sqldb.Into, columnType string, cases []valueCase, options ...iteration.Option) {
	id, _ := load(f, iteration.Range(0, int64(len(cases)-1)), into, func(_ context.Context, i int64) (iteration.Record, error) {
		return iteration.Record{"id": i, "v": cases[i].value}, nil
	}, options...)
	if status := f.Status(id); status.State != worker.Completed {
		f.Fatalf("%s: %s", columnType, status.Error)
	}
	codes := map[int64]string{}
	for _, e := range f.RowErrors(id, "load") {
		codes[e.Row-1] = strings.TrimPrefix(e.Code, "refused.")
	}
	for i, c := range cases {
		if sqlstore.Cause("refused."+c.want).Message() != "" || codes[int64(i)] != "" {
			if codes[int64(i)] != c.want {
				f.Errorf("%#v in %s was refused with %q, want %s", c.value, columnType, codes[int64(i)], c.want)
			}
			continue
		}
		holds := "v = " + c.want
		if c.want == "NULL" {
			holds = "v IS NULL"
		}
		if len(f.numbers(fmt.Sprintf("SELECT 1 FROM %s WHERE id = %d AND %s", into.Table, i, holds))) != 1 {
			f.Errorf("%#v in %s is %q, want %s", c.value, columnType, f.texts(fmt.Sprintf("SELECT v FROM %s WHERE id = %d", into.Table, i), 1), c.want)
		}
	}
}
