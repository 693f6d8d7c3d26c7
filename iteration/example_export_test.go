package iteration_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func ExampleExport() {
	type Invoice struct {
		Customer string    `csv:"customer"`
		Amount   float64   `csv:"amount"`
		Due      time.Time `csv:"due" layout:"2006-01-02"`
	}
	due := time.Date(2025, time.March, 31, 0, 0, 0, 0, time.UTC)
	invoices := iteration.Slice([]Invoice{{"Acme, Inc.", 120.5, due}, {"=2+2", -8, due}})

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server, _ := miniredis.Run()
	defer server.Close()
	client, err := worker.Connect(ctx, "redis://"+server.Addr())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	dir, _ := os.MkdirTemp("", "exports")
	defer os.RemoveAll(dir)
	bucket := checkpoint.Dir(dir)

	export := worker.Define[struct{}]("invoices.export")
	w := worker.New(client, worker.Config{})
	export.Handle(w, func(ctx context.Context, job *worker.Job[struct{}]) error {
		defer stop()
		to := iteration.Destination{
			Bucket: bucket,
			Name:   "invoices.csv",
			Format: iteration.AsCSV{Separator: ';'},
		}
		exported, err := iteration.Export(ctx, job, "invoices", invoices, to,
			func(ctx context.Context, invoice Invoice, out *iteration.Output[Invoice]) error {
				return out.Write(invoice)
			})
		if err != nil {
			return err
		}
		fmt.Println(exported.Done, "rows in", exported.Size, "bytes")
		return nil
	})
	if _, err := export.Enqueue(ctx, client, struct{}{}); err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}

	file, _ := os.ReadFile(filepath.Join(dir, "invoices.csv"))
	fmt.Printf("%s", file)
	// Output:
	// 2 rows in 72 bytes
	// customer;amount;due
	// "Acme, Inc.";120.5;2025-03-31
	// "'=2+2";-8;2025-03-31
}

func ExampleDestination_columns() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	server, _ := miniredis.Run()
	defer server.Close()
	client, err := worker.Connect(ctx, "redis://"+server.Addr())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	dir, _ := os.MkdirTemp("", "exports")
	defer os.RemoveAll(dir)
	bucket := checkpoint.Dir(dir)

	columns := []iteration.Column{
		{Key: "name", Type: iteration.TextColumn},
		{Key: "badge", Type: iteration.IntegerColumn, MayBeEmpty: true},
	}
	to := iteration.Destination{Bucket: bucket, Name: "staff.csv", Columns: columns}
	staff := []iteration.Record{{"name": "Ada", "badge": 7}, {"name": "Bo"}}

	export := worker.Define[struct{}]("staff.export")
	w := worker.New(client, worker.Config{})
	export.Handle(w, func(ctx context.Context, job *worker.Job[struct{}]) error {
		defer stop()
		_, err := iteration.Export(ctx, job, "staff", iteration.Range(0, int64(len(staff)-1)), to,
			func(_ context.Context, i int64, out *iteration.Output[iteration.Record]) error {
				return out.Write(staff[i])
			})
		return err
	})
	if _, err := export.Enqueue(ctx, client, struct{}{}); err != nil {
		log.Fatal(err)
	}
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}

	file, _ := os.ReadFile(filepath.Join(dir, "staff.csv"))
	fmt.Printf("%s", file)
	// Output:
	// name,badge
	// Ada,7
	// Bo,
}
