package worker_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/worker"
)

func ExampleDebounce() {
	type DocumentArgs struct {
		Document string `json:"document"`
		Revision int    `json:"revision"`
	}
	reindex := worker.Define[DocumentArgs]("search.reindex",
		worker.Debounce(5*time.Second, time.Minute, "document")) // 5 s after the last edit, a minute after the first

	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	check(err)
	defer client.Close()

	first, err := reindex.Enqueue(ctx, client, DocumentArgs{"handbook", 1})
	check(err)
	second, err := reindex.Enqueue(ctx, client, DocumentArgs{"handbook", 2})
	check(err)
	fmt.Println("one job:", first == second)
	// Output: one job: true
}
