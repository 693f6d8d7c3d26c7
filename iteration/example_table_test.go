package iteration_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func ExampleTable() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	server, err := miniredis.Run()
	check(err)
	defer server.Close()
	client, err := worker.Connect(ctx, "redis://"+server.Addr())
	check(err)
	defer client.Close()
	dir, err := os.MkdirTemp("", "uploads")
	check(err)
	defer os.RemoveAll(dir)
	bucket := checkpoint.Dir(dir)
	_, err = bucket.Write(ctx, "staff.csv", strings.NewReader(`Staff list

Name;ID;Hired On;Salary
Aiko Sato;1001;15.04.2019;52.000,50
Farid Okafor;1002;soon;
`), checkpoint.WriteOptions{})
	check(err)

	type Employee struct {
		ID      int64
		Name    string
		HiredOn time.Time `csv:"hired_on"`
		Salary  *float64
		Note    string `csv:",optional"`
	}
	save := func(_ context.Context, e Employee) error {
		fmt.Println(e.ID, e.Name, e.HiredOn.Format(time.DateOnly), *e.Salary)
		return nil
	}
	type Upload struct{ File string }
	importStaff := worker.Define[Upload]("staff.import")

	w := worker.New(client, worker.Config{})
	importStaff.Handle(w, func(ctx context.Context, job *worker.Job[Upload]) error {
		defer stop()
		rows := iteration.Table[Employee](bucket, job.Args.File)
		_, err := iteration.Each(ctx, job, "rows", rows, save)
		return err
	})
	id, err := importStaff.Enqueue(ctx, client, Upload{"staff.csv"})
	check(err)
	check(w.Run(ctx))

	ctx = context.Background()
	var out strings.Builder
	german := progress.Translation{
		Headings: map[string]string{"import_row": "Zeile", "import_errors": "Fehler"},
		Message: func(e progress.RowError) string {
			if e.Code == "invalid_date" {
				return fmt.Sprintf("%s: %s ist kein Datum", e.Column, e.Value)
			}
			return "" // keep Baton's message
		},
	}
	rows := iteration.Table[Employee](bucket, "staff.csv", iteration.Translate(german))
	err = rows.WriteFailedRows(ctx, &out, client, id, "rows")
	check(err)
	fmt.Print(strings.TrimPrefix(out.String(), "\uFEFF"))
	// Output:
	// 1001 Aiko Sato 2019-04-15 52000.5
	// Zeile [import_row];Fehler [import_errors];Name;ID;Hired On;Salary
	// 5;Hired On: soon ist kein Datum;Farid Okafor;1002;soon;
}

func ExampleTableFile_Preview() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "uploads")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	bucket := checkpoint.Dir(dir)
	_, err = bucket.Write(ctx, "staff.csv", strings.NewReader("Vorname;Schuhgröße;Notiz\nAiko;38,5;neu\n"), checkpoint.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}

	columns := iteration.Columns(
		iteration.Column{Key: "name", Type: iteration.TextColumn},
		iteration.Column{Key: "shoe_size", Type: iteration.FloatColumn, MayBeEmpty: true},
	)
	aliases := iteration.Aliases(map[string][]string{"name": {"Vorname"}})
	rows := iteration.Table[iteration.Record](bucket, "staff.csv", columns, aliases, iteration.Locale("de"))
	preview, err := rows.Preview(ctx, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("header %q\nmatches %q\nmissing %q\n", preview.Header, preview.Matches, preview.Missing)
	// Output:
	// header ["Vorname" "Schuhgröße" "Notiz"]
	// matches ["name" "" ""]
	// missing ["shoe_size"]
}
