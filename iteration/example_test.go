package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

type CloseArgs struct{ Month string }

var CloseMonth = worker.Define[CloseArgs]("ledger.close")

// runOnce runs one CloseMonth job on an embedded Redis.
func runOnce(handle func(context.Context, *worker.Job[CloseArgs]) error, more ...func(*worker.Worker)) {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	ctx, stop := context.WithCancel(context.Background())
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	check(err)
	defer client.Close()

	w := worker.New(client, worker.Config{})
	CloseMonth.Handle(w, handle)
	for _, register := range more {
		register(w)
	}
	id, err := CloseMonth.Enqueue(ctx, client, CloseArgs{"2026-12"})
	check(err)
	go func() {
		defer stop()
		_, err := client.Wait(ctx, id)
		check(err)
	}()
	check(w.Run(ctx))
}

func balanceOf(_ context.Context, account int64) (int64, error) { return 100 * account, nil }

func Example() {
	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		tally, err := iteration.Each(ctx, job, "check", iteration.Range(1, 10), func(ctx context.Context, account int64) error {
			if account == 7 {
				return iteration.Reject(errors.New("the account is frozen")) // goes in the report
			}
			return nil
		})
		if err != nil {
			return err
		}
		total, _, err := iteration.Fold(ctx, job, "add up", iteration.Range(1, 10), balanceOf,
			func(total *int64, balance int64) { *total += balance }, iteration.Parallel(4))
		if err != nil {
			return err
		}
		return iteration.Do(ctx, job, "announce", func(ctx context.Context) error {
			fmt.Println(job.Args.Month, "closes at", total, "with", tally.Failed, "account to look at")
			return nil
		})
	})
	// Output: 2026-12 closes at 5500 with 1 account to look at
}

// powers is a source of one's own. Its cursor is the last value that is done.
func powers(_ context.Context, after *int, yield func(iteration.Item[string, int]) bool) error {
	n := 1
	if after != nil {
		n = *after * 2
	}
	for ; n < 10 && yield(iteration.Item[string, int]{Value: strconv.Itoa(n), Cursor: n}); n *= 2 {
	}
	return nil
}

func ExampleSourceFunc() {
	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		source := iteration.SourceFunc[string, int](powers)
		_, err := iteration.Each(ctx, job, "powers", iteration.Batches(source, 3), func(_ context.Context, batch []string) error {
			fmt.Println(batch)
			return nil
		})
		return err
	})
	// Output:
	// [1 2 4]
	// [8]
}

func ExampleFanOut() {
	type CompanyArgs struct{ Company string }
	closeCompany := worker.Define[CompanyArgs]("ledger.close.company")
	companies := iteration.Slice([]string{"acme", "globex", "initech"})

	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		joined, err := iteration.FanOut(ctx, job, "companies", companies, func(_ context.Context, name string) (worker.Child, error) {
			return closeCompany.Child(CompanyArgs{name}), nil
		}, iteration.MaxOutstanding(100))
		if err != nil {
			return err // also how the parent waits
		}
		children, err := progress.Children(ctx, job.Client(), job.ID, "companies", 0, progress.MaxPage)
		fmt.Println(joined.Completed, "completed,", joined.Dead, "dead,", len(children), "on the first page")
		return err
	}, func(w *worker.Worker) {
		closeCompany.Handle(w, func(context.Context, *worker.Job[CompanyArgs]) error { return nil })
	})
	// Output: 3 completed, 0 dead, 3 on the first page
}
