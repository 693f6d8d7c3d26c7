package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/worker"
)

// demoClient stands in for worker.Connect(ctx, os.Getenv("REDIS_URL")).
func demoClient() (client *worker.Client, done func()) {
	embedded, err := miniredis.Run()
	check(err)
	client, err = worker.Connect(context.Background(), "redis://"+embedded.Addr())
	check(err)
	return client, func() {
		check(client.Close())
		embedded.Close()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// runInBackground stands in for a worker process.
func runInBackground(w *worker.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- w.Run(ctx) }()
	return func() {
		cancel()
		check(<-done)
	}
}

type InvoiceArgs struct {
	Company string `json:"company"`
	Month   string `json:"month"`
}

var Invoice = worker.Define[InvoiceArgs]("billing.invoice",
	worker.Queue("billing"),
	worker.MaxAttempts(10),
	worker.Timeout(time.Minute))

func Example() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()

	w := worker.New(client, worker.Config{Concurrency: 20})
	Invoice.Handle(w, func(ctx context.Context, job *worker.Job[InvoiceArgs]) error {
		return worker.SetResult(job, "invoices/"+job.Args.Company+"/"+job.Args.Month+".pdf")
	})
	defer runInBackground(w)()

	id, err := Invoice.Enqueue(ctx, client, InvoiceArgs{Company: "acme", Month: "2026-12"}, worker.Tags("acme"))
	check(err)
	status, err := client.Wait(ctx, id)
	check(err)
	file, err := worker.ResultOf[string](status)
	fmt.Println(status.State, file, err)
	// Output: completed invoices/acme/2026-12.pdf <nil>
}

func ExampleLimitPer() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()

	sync := worker.Define[InvoiceArgs]("ledger.sync",
		worker.LimitPer(1, "company"),               // one at a time for each company
		worker.RatePer(100, time.Minute),            // and a hundred starts a minute in all
		worker.Unique(worker.UntilStarted, "month")) // with no twin waiting in line

	for _, month := range []string{"2026-11", "2026-12", "2026-12"} {
		id, err := sync.Enqueue(ctx, client, InvoiceArgs{Company: "acme", Month: month})
		_, duplicate := errors.AsType[*worker.DuplicateError](err) // then id is the existing job's
		status, err := client.Status(ctx, id)
		check(err)
		fmt.Println(month, status.State, duplicate)
	}
	// Output:
	// 2026-11 ready false
	// 2026-12 blocked false
	// 2026-12 blocked true
}

func ExampleFinally() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()
	told := make(chan string)

	tell := worker.Define[worker.Ended[InvoiceArgs]]("billing.tell")
	invoice := worker.Define[InvoiceArgs]("billing.invoice", worker.Finally(tell))

	w := worker.New(client, worker.Config{})
	tell.Handle(w, func(_ context.Context, job *worker.Job[worker.Ended[InvoiceArgs]]) error {
		told <- fmt.Sprintf("the invoice for %s is %s", job.Args.Args.Company, job.Args.State)
		return nil
	})
	defer runInBackground(w)()

	id, err := invoice.Enqueue(ctx, client, InvoiceArgs{Company: "acme"}, worker.After(time.Hour))
	check(err)
	check(client.Cancel(ctx, id))
	fmt.Println(<-told)
	// Output: the invoice for acme is cancelled
}

func ExampleMiddleware() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()

	tenants := func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.RawJob) error {
			fmt.Println(job.Kind, "for", job.Header("tenant"))
			return next(ctx, job)
		}
	}
	w := worker.New(client, worker.Config{Middleware: []worker.Middleware{tenants}})
	Invoice.Handle(w, func(context.Context, *worker.Job[InvoiceArgs]) error { return nil })
	defer runInBackground(w)()

	id, err := Invoice.Enqueue(ctx, client, InvoiceArgs{}, worker.Header("tenant", "acme"), worker.Keep(time.Hour))
	check(err)
	_, err = client.Wait(ctx, id)
	check(err)
	// Output: billing.invoice for acme
}

func ExampleRawJob_Outcome() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()

	report := func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.RawJob) error {
			err := next(ctx, job)
			if outcome, failure := job.Outcome(err); outcome == worker.RunFailed {
				fmt.Println(job.Kind, "failed:", failure)
			}
			return err
		}
	}
	w := worker.New(client, worker.Config{Middleware: []worker.Middleware{report}, Logger: slog.New(slog.DiscardHandler)})
	Invoice.Handle(w, func(context.Context, *worker.Job[InvoiceArgs]) error {
		return worker.Permanent(errors.New("no such company"))
	})
	defer runInBackground(w)()

	id, err := Invoice.Enqueue(ctx, client, InvoiceArgs{})
	check(err)
	_, err = client.Wait(ctx, id)
	check(err)
	// Output: billing.invoice failed: no such company
}
