package main

import (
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
		"1,Ann,a@example.com,Sales,5,2020-01-01,no\n")
	var stdout, stderr strings.Builder
	err := run(t.Context(), path, []iteration.FileOption{iteration.Encoding("windows-1252")}, &stdout, &stderr)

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
		err := run(t.Context(), staffFile(t, content), nil, &stdout, &stderr)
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
	pool, db, err := createDatabase(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	env := testutil.New(t)
	Import.Handle(env.Worker, Importer{db, func(name string) *iteration.TableFile[Employee] { return iteration.Table[Employee](uploads, name) }}.Run)
	id, err := Import.Enqueue(t.Context(), env.Client, Upload{"staff.csv"})
	if err != nil {
		t.Fatal(err)
	}
	env.Crash(testutil.AfterUnit(2))
	env.Drain()

	env.Expect(id, worker.Completed, 1200, 0) // a repeated row would be refused for its ID
	var rows int
	if err := pool.QueryRow(`SELECT count(*) FROM employees`).Scan(&rows); err != nil || rows != 1200 {
		t.Errorf("the table has %d rows, error %v", rows, err)
	}
}
