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
	"github.com/baton/baton/worker"
)

func ExampleCSV() {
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
		rows := iteration.CSV[Employee](bucket, job.Args.File)
		_, err := iteration.Each(ctx, job, "rows", rows, save)
		return err
	})
	id, err := importStaff.Enqueue(ctx, client, Upload{"staff.csv"})
	check(err)
	check(w.Run(ctx))

	ctx = context.Background()
	var out strings.Builder
	rows := iteration.CSV[Employee](bucket, "staff.csv")
	err = rows.WriteFailedRows(ctx, &out, client, id, "rows")
	check(err)
	fmt.Print(strings.TrimPrefix(out.String(), "\uFEFF"))
	// Output:
	// 1001 Aiko Sato 2019-04-15 52000.5
	// import_row;import_errors;Name;ID;Hired On;Salary
	// 5;"column ""Hired On"": ""soon"" is not a date: write it as 2024-12-31";Farid Okafor;1002;soon;
}
