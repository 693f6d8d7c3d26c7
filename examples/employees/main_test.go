package main

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

const header = "id,name,email,department,salary,hired_on,active\n"

func staffFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "staff.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestGoodRowsArePrintedByIDAndBadOnesFailTheCommand(t *testing.T) {
	path := staffFile(t, header+
		"2,Zo\xeb,z@example.com,R&D,\"71,250.50\",23 Nov 2021,yes\n"+
		"2,Twin,t@example.com,Sales,1,2020-01-01,no\n"+
		"3,Bo,b@example.com,Sales,1,03/04/2024,no\n"+
		"1,Ann,a@example.com,Sales,5,2020-01-01T23:30:00-08:00,no\n")
	var stdout, stderr strings.Builder
	err := run(t.Context(), path, settings{file: []iteration.FileOption{iteration.Encoding("windows-1252")}}, &stdout, &stderr)

	want := `{"id":1,"name":"Ann","email":"a@example.com","department":"Sales","salary":5,"hired_on":"2020-01-01","active":false,"note":""}
{"id":2,"name":"Zoë","email":"z@example.com","department":"R&D","salary":71250.5,"hired_on":"2021-11-23","active":true,"note":""}
`
	if stdout.String() != want || err == nil || err.Error() != "2 of 4 rows failed" {
		t.Errorf("printed\n%swith error %v", &stdout, err)
	}
	for _, words := range []string{"row 3: ", "UNIQUE", `row 4: column "hired_on"`, "DateOrder"} {
		if !strings.Contains(stderr.String(), words) {
			t.Errorf("no %q in\n%s", words, &stderr)
		}
	}
}

func TestPostgresGetsTheRowsThatADryRunCounted(t *testing.T) {
	server, err := dbtest.StartPostgres("-c", "fsync=off")
	testenv.Check(t, err)
	defer server.Close()
	pool, err := sql.Open("pgx", server.DSN)
	must.OK(t, err)
	defer pool.Close()
	path := staffFile(t, header+
		"2,Zoë,z@example.com,R&D,\"71,250.50\",23 Nov 2021,yes\n"+
		"2,Twin,t@example.com,Sales,1,2020-01-01,no\n"+
		"3,Bo,b@example.com,Sales,-1,2020-01-01,no\n"+
		"4,,n@example.com,Sales,1,2020-01-01,no\n"+
		"1,Ann,a@example.com,Sales,0.1,2020-01-01,no\n")

	const loaded = `(1,Ann,a@example.com,Sales,0.1,2020-01-01,f,"") (2,Zoë,z@example.com,R&D,71250.5,2021-11-23,t,"")`
	for _, want := range []struct {
		dryRun                bool
		counts, failure, rows string
	}{
		{true, "2 would be inserted, 3 would fail\n", "3 of 5 rows failed", ""},
		{false, "2 inserted, 3 failed\n", "3 of 5 rows failed", loaded},
		{false, "0 inserted, 5 failed\n", "5 of 5 rows failed", loaded},
	} {
		var stdout, stderr strings.Builder
		err := run(t.Context(), path, settings{url: server.DSN, dryRun: want.dryRun}, &stdout, &stderr)
		if stdout.String() != want.counts || err == nil || err.Error() != want.failure || !strings.Contains(stderr.String(), "needs a name") {
			t.Errorf("want %q, printed\n%s%swith error %v", want.counts, &stdout, &stderr, err)
		}
		var rows sql.NullString
		must.OK(t, pool.QueryRow(`SELECT string_agg(employees::text, ' ' ORDER BY id) FROM employees`).Scan(&rows))
		if rows.String != want.rows {
			t.Errorf("after %q the table has %s", want.counts, rows.String)
		}
	}
}

func TestWorkbookImportsAsItsCSVDoes(t *testing.T) {
	var book strings.Builder
	w, err := xlsxwrite.NewWriter(&book, "", strings.Split(strings.TrimSpace(header), ","))
	if err != nil {
		t.Fatal(err)
	}
	err = w.Write([]xlsxread.Cell{
		{Column: 0, Kind: xlsxread.Number, Number: 1},
		{Column: 1, Kind: xlsxread.Text, Text: "Ann"},
		{Column: 4, Kind: xlsxread.Number, Number: 1.234},
		{Column: 5, Kind: xlsxread.Date, Time: time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)},
		{Column: 6, Kind: xlsxread.Bool, Number: 1},
	})
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{book.String(), header + "1,Ann,,,1.2340,2024-03-04,yes\n"} {
		var stdout, stderr strings.Builder
		err := run(t.Context(), staffFile(t, content), settings{}, &stdout, &stderr)
		want := `{"id":1,"name":"Ann","email":"","department":"","salary":1.234,"hired_on":"2024-03-04","active":true,"note":""}` + "\n"
		if err != nil || stdout.String() != want || !strings.Contains(stderr.String(), `absent column "note"`) {
			t.Errorf("printed\n%s%swith error %v", &stdout, &stderr, err)
		}
	}
}

func TestCrashNeitherRepeatsNorSkipsARow(t *testing.T) {
	var content strings.Builder
	for n := range 1200 {
		fmt.Fprintf(&content, "%d,Ann,a@example.com,Sales,5,2020-01-01,no\n", n)
	}
	uploads := checkpoint.Dir(filepath.Dir(staffFile(t, header+content.String())))
	pool, db, err := openDatabase(t.Context(), "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	env := testutil.New(t)
	Import.Handle(env.Worker, Importer{db, func(name string) *iteration.TableFile[Employee] { return iteration.Table[Employee](uploads, name) }}.Run)
	id, err := Import.Enqueue(t.Context(), env.Client, Upload{File: "staff.csv"})
	if err != nil {
		t.Fatal(err)
	}
	env.Crash(testutil.AfterUnit(1))
	env.Drain()

	env.Expect(id, worker.Completed, 1200, 0) // a repeated row would be refused for its ID
	var rows int
	if err := pool.QueryRow(`SELECT count(*) FROM employees`).Scan(&rows); err != nil || rows != 1200 {
		t.Errorf("the table has %d rows, error %v", rows, err)
	}
}
