// First counts to a hundred, slowly. Stop it with Ctrl-C and start it again: it carries on where it was.
//
//	REDIS_URL=redis://localhost:6379 go run ./examples/first
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

type CountArgs struct{ To int64 }

var Count = worker.Define[CountArgs]("count", worker.Unique(worker.UntilEnded))

func count(ctx context.Context, job *worker.Job[CountArgs]) error {
	_, err := iteration.Each(ctx, job, "numbers", iteration.Range(1, job.Args.To), func(_ context.Context, n int64) error {
		fmt.Println(n)
		time.Sleep(100 * time.Millisecond)
		return nil
	})
	return err
}

func main() {
	ctx := signals.Watch(context.Background())
	client, err := worker.Connect(ctx, os.Getenv("REDIS_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	_, err = Count.Enqueue(ctx, client, CountArgs{To: 100})
	if _, resuming := errors.AsType[*worker.DuplicateError](err); err != nil && !resuming {
		log.Fatal(err)
	}

	w := worker.New(client, worker.Config{})
	Count.Handle(w, count)
	if err := w.Run(ctx); err != nil { // returns once SIGTERM has handed the job back
		log.Fatal(err)
	}
}
