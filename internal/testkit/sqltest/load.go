package sqltest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

type numberRow struct{ N int64 }

var intoSeen = sqldb.Into{Table: "seen"}

// load runs a job that has one Load.
func load[T, C, R, Tx any](f *fixture[Tx], source iteration.Source[T, C], into sqldb.Into, toRow func(context.Context, T) (R, error),
	options ...iteration.Option,
) (id string, counts iteration.Loaded) {
	id = f.submit(func(ctx context.Context, job *bareJob) (err error) {
		counts, err = iteration.Load(ctx, job, "load", f.db, source, into, toRow, options...)
		return err
	})
	f.Drain()
	return id, counts
}

// negating makes the table seen refuse some numbers.
func negating(bad ...int64) func(context.Context, int64) (numberRow, error) {
	return func(_ context.Context, n int64) (numberRow, error) {
		for _, b := range bad {
			if n == b {
				return numberRow{-n}, nil
			}
		}
		return numberRow{n}, nil
	}
}

func file[T any](f interface{ TempDir() string }, text string, options ...iteration.FileOption) *iteration.TableFile[T] {
	dir := f.TempDir()
	must.Do(os.WriteFile(filepath.Join(dir, "file.csv"), []byte(text), 0o600))
	return iteration.Table[T](checkpoint.Dir(dir), "file.csv", options...)
}

type staff struct {
	ID     int64  `csv:"id"`
	Name   string `csv:"name,optional"`
	Remark string `csv:"note,optional"`
	Level  int64  `csv:"level,optional"`
}

func (f *fixture[Tx]) createStaff() sqldb.Into {
	f.exec("CREATE TABLE staff (id bigint PRIMARY KEY, name varchar(9) NOT NULL, note varchar(9) NOT NULL, level bigint NOT NULL DEFAULT 7)",
		"INSERT INTO staff VALUES (1, 'Ada', 'kept', 3)")
	return sqldb.Into{Table: "staff", Key: []string{"id"}, Update: true}
}

func loadTests[Tx any]() []test[Tx] {
	return []test[Tx]{
		{"a load writes each row once, wherever it crashes", func(f *fixture[Tx]) {
			kind := worker.Define[none]("load")
			kind.Handle(f.Worker, func(ctx context.Context, job *bareJob) error {
				keyed := iteration.Keyed(upTo(7), func(n int64) int64 { return n })
				_, err := iteration.Load(ctx, job, "load", f.db, keyed, intoSeen, negating(4), iteration.BatchSize(3))
				return err
			})
			f.EveryCrash(func() { f.exec("DELETE FROM seen") }, func() (string, error) { return kind.Enqueue(f.Context(), f.Client, none{}) }, func(id string) {
				f.Expect(id, worker.Completed, 6, 1)
				f.expectSeen(upTo(7, 4))
			})
		}},
		{"a customer reads why a row was refused, and an operator the database's words", func(f *fixture[Tx]) {
			f.exec("CREATE TABLE codes (n bigint PRIMARY KEY)", "INSERT INTO codes VALUES (2)")
			id, _ := load(f, iteration.Range(1, 3), sqldb.Into{Table: "codes"}, negating())
			want := progress.RowError{Row: 2, Code: "refused.unique", Column: "n", Value: "2", Message: sqlstore.Duplicate.Message()}
			if got := f.RowErrors(id, "load"); len(got) != 1 || got[0] != want {
				f.Errorf("the report is %+v, want %+v", got, want)
			}
			if detail := must.Get(admin.New(f.Client).RowErrors(f.Context(), id, "load", 0, 1))[0].Detail; !strings.Contains(strings.ToLower(detail), "dup") && !strings.Contains(detail, "UNIQUE") {
				f.Errorf("the operator reads %q", detail)
			}
		}},
		{"a load stops at the row that is one too many, and a dry run has a limit of its own", func(f *fixture[Tx]) {
			toRow := func(ctx context.Context, n int64) (numberRow, error) {
				if n%10 == 0 {
					return numberRow{}, iteration.Reject(errors.New("round"))
				}
				return negating(15, 16, 35)(ctx, n)
			}
			id := f.submit(func(ctx context.Context, job *bareJob) error {
				if _, err := iteration.Load(ctx, job, "check", f.db, iteration.Range(1, 50), intoSeen, toRow, iteration.DryRun(), iteration.MaxFailedRows(8)); err != nil {
					return err
				}
				_, err := iteration.Load(ctx, job, "load", f.db, iteration.Range(1, 50), intoSeen, toRow, iteration.MaxFailedRows(3))
				return err
			})
			f.Drain()
			f.expectDead(id, "more than 3 rows")
			f.Expect(id, worker.Dead, 16, 4)
			f.expectSeen(upTo(19, 10, 15, 16))
			var report strings.Builder
			must.OK(f.T, progress.WriteReport(f.Context(), &report, f.Client, id))
			if len(f.RowErrors(id, "check")) != 8 || strings.Count(report.String(), "\n") != 5 {
				f.Errorf("the dry run has %d errors, and the job's report is\n%s", len(f.RowErrors(id, "check")), &report)
			}
		}},
		{"an error stops a load at its row, which can be skipped, and Break ends it", func(f *fixture[Tx]) {
			id, _ := load(f, iteration.Range(1, 50), intoSeen, func(ctx context.Context, n int64) (numberRow, error) {
				switch n {
				case 20:
					panic("twenty")
				case 30:
					return numberRow{n}, iteration.Break
				}
				return numberRow{iteration.Row(ctx)}, nil
			})
			f.expectDead(id, "unit 20 at")
			f.expectSeen(upTo(19))
			must.OK(f.T, f.Client.SkipUnit(f.Context(), id))
			f.Drain()
			f.Expect(id, worker.Completed, 29, 1)
			f.expectSeen(upTo(30, 20))
		}},
		{"an update leaves alone the columns that the file lacks", func(f *fixture[Tx]) {
			into := f.createStaff()
			id, counts := load(f, file[staff](f, "id,name\n1,Ann\n2,Bo\n"), into, same)
			f.Expect(id, worker.Completed, 2, 0)
			f.expectTexts("staff", f.texts("SELECT * FROM staff ORDER BY id", 4), []string{"1 Ann kept 3", "2 Bo  7"})
			if counts != (iteration.Loaded{Inserted: 1, Updated: 1}) {
				f.Errorf("counted %+v", counts)
			}

			columns := iteration.Columns(iteration.Column{Key: "id", Type: iteration.IntegerColumn}, iteration.Column{Key: "level", Type: iteration.IntegerColumn},
				iteration.Column{Key: "name", Type: iteration.TextColumn, MayBeMissing: true})
			id, _ = load(f, file[iteration.Record](f, "id,level\n1,4\n2,5\n3,6\n", columns), into, same)
			f.expectTexts("the report", f.codes(id, "load"), []string{"4 refused.required"})
			f.expectTexts("staff", f.texts("SELECT * FROM staff ORDER BY id", 4), []string{"1 Ann kept 4", "2 Bo  5"})
		}},
		{"an update is refused if no field is known to come from a column that the file lacks", func(f *fixture[Tx]) {
			type renamed struct {
				ID    int64
				Text  string `db:"name"`
				Other string `db:"level"`
			}
			id, _ := load(f, file[staff](f, "id,name,level\n1,Ann,1\n"), f.createStaff(), func(_ context.Context, s staff) (renamed, error) {
				return renamed{s.ID, s.Name, s.Remark}, nil
			})
			f.expectDead(id, `the file lacks the column "note"`)
		}},
		{"an update leaves alone the keys that a JSON line lacks", func(f *fixture[Tx]) {
			type line struct {
				ID   int64
				Name string
				Text string `json:"remark" db:"note"`
			}
			dir := f.TempDir()
			must.Do(os.WriteFile(filepath.Join(dir, "lines"), []byte(`{"id":1,"name":"Ann"}`+"\n"+`{"id":2,"remark":"new"}`+"\n"+`{"id":2,"name":"Bo","remark":""}`), 0o600))
			load(f, iteration.JSONLines[line](checkpoint.Dir(dir), "lines"), f.createStaff(), same)
			f.expectTexts("staff", f.texts("SELECT * FROM staff ORDER BY id", 4), []string{"1 Ann kept 3", "2 Bo  7"})
		}},
		{"an update is refused if a record's empty value may come from a column that the file lacks", func(f *fixture[Tx]) {
			type remarked struct {
				ID     int64
				Remark string `csv:",optional"`
			}
			id, _ := load(f, file[remarked](f, "id\n1\n"), f.createStaff(), func(_ context.Context, r remarked) (iteration.Record, error) {
				return iteration.Record{"id": r.ID, "note": r.Remark}, nil
			})
			f.expectDead(id, `the file lacks the column "Remark"`)
		}},
		{"a load leaves to the database the numbers that it gives", func(f *fixture[Tx]) {
			numbered := map[sqlstore.Dialect]string{sqlstore.Postgres: "bigserial", sqlstore.MySQL: "bigint AUTO_INCREMENT", sqlstore.SQLite: "integer"}
			f.exec("CREATE TABLE numbered (id " + numbered[f.tables.Dialect] + " PRIMARY KEY, n bigint UNIQUE, tenant bigint, UNIQUE (tenant, id))")
			type chosen struct {
				ID        int64 `db:",omitzero"`
				N, Tenant int64
			}
			byID := sqldb.Into{Table: "numbered", Key: []string{"id"}, Update: true}
			load(f, iteration.Slice([]chosen{{0, 5, 1}, {1, 6, 1}, {0, 7, 1}}), byID, same)
			id, _ := load(f, iteration.Slice([]struct{ ID, N int64 }{{0, 6}}), sqldb.Into{Table: "numbered", Key: []string{"n"}, Update: true}, same)
			f.expectDead(id, "omitzero")
			f.expectTexts("numbered", f.texts("SELECT id, n FROM numbered ORDER BY id", 2), []string{"1 6", "2 7"})
		}},
		{"names stay names", func(f *fixture[Tx]) {
			table, column := "a\"b`; DROP TABLE seen; --?", "c\"d` = $1"
			quote := f.tables.Dialect.Quote
			f.exec(fmt.Sprintf("CREATE TABLE %s (%s varchar(50) PRIMARY KEY, %s varchar(50))", quote(table), quote(column), quote("select")))
			values := []string{`'); DROP TABLE seen; --`, `{"a\",b}`, "NULL", "\\N\t\n", "NULL"}
			id, _ := load(f, iteration.Slice(values), sqldb.Into{Table: table, Key: []string{column}, Update: true}, func(_ context.Context, v string) (iteration.Record, error) {
				return iteration.Record{column: v, "select": "<" + v + ">"}, nil
			})
			f.Expect(id, worker.Completed, 5, 0)
			for _, row := range f.texts("SELECT "+quote("select")+" FROM "+quote(table), 1) {
				if !strings.Contains(fmt.Sprintf("<%s>", strings.Join(values, "><")), row) {
					f.Errorf("the table has %q", row)
				}
			}
			f.expectRows(quote(table), 4)
		}},
		{"a load that cannot be right says why before it writes", func(f *fixture[Tx]) {
			for cause, into := range map[string]sqldb.Into{
				"there is no table":   {Table: "absent"},
				"has no unique index": {Table: "seen", Key: []string{"n"}},
				`has no column "m"`:   {Table: "seen", Key: []string{"m"}},
				"needs a Key":         {Table: "seen", Update: true},
			} {
				id, _ := load(f, iteration.Range(1, 3), into, negating())
				f.expectDead(id, cause)
			}
			id, _ := load(f, iteration.Slice([]struct{ N, Extra int }{{1, 2}}), intoSeen, same)
			f.expectDead(id, `has no column "Extra"`)
			id, _ = load(f, iteration.Slice([]struct{ N []int }{{}}), intoSeen, same)
			f.expectDead(id, "a type that no column holds")
			id, _ = load(f, iteration.Batches(iteration.Range(1, 3), 2), intoSeen, func(context.Context, []int64) (numberRow, error) { return numberRow{}, nil })
			f.expectDead(id, "gives batches")
			f.expectSeen(nil)
		}},
		{"TryBatch finds the bad rows of a bulk statement", func(f *fixture[Tx]) {
			numbers, statements := upTo(600), 0
			numbers[0], numbers[76], numbers[77], numbers[599] = -1, -1, -1, -1
			id := f.submit(func(ctx context.Context, job *bareJob) error {
				_, err := iteration.EachTx(ctx, job, "load", f.db, iteration.Batches(iteration.Slice(numbers), 300), func(ctx context.Context, tx Tx, batch []int64) error {
					return iteration.TryBatch(ctx, batch, func(part []int64) error {
						statements++
						_, err := f.faults.Within(tx).Exec(ctx, "INSERT INTO seen VALUES "+strings.NewReplacer("[", "(", " ", "), (", "]", ")").Replace(fmt.Sprint(part)))
						return err
					})
				})
				return err
			})
			f.Drain()
			f.expectSeen(upTo(600, 1, 77, 78, 600))
			f.expectTexts("the report", f.codes(id, "load"), []string{"1 refused.check", "77 refused.check", "78 refused.check", "600 refused.check"})
			if statements > 100 {
				f.Errorf("it took %d statements", statements)
			}
		}},
	}
}
