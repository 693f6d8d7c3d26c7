package admin_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

func Example() {
	ctx := context.Background()
	server, err := miniredis.Run()
	check(err)
	defer server.Close()
	client, err := worker.Connect(ctx, "redis://"+server.Addr())
	check(err)
	defer client.Close()

	type SyncArgs struct {
		Token string `json:"token"`
	}
	sync := worker.Define[SyncArgs]("crm.sync", worker.Secret("token"))
	_, err = sync.Enqueue(ctx, client, SyncArgs{"s3cret"}, worker.Tags("acme"))
	check(err)
	_, err = sync.Enqueue(ctx, client, SyncArgs{"s3cret"}, worker.Tags("globex"))
	check(err)

	a := admin.New(client)
	outcome, err := a.ActOnAll(worker.WithActor(ctx, "billing"), admin.Pause, admin.Filter{Tag: "acme"})
	check(err)
	fmt.Println("paused", outcome.Applied)

	page, err := a.Jobs(ctx, admin.Filter{State: worker.Paused}, "", 50)
	check(err)
	for _, job := range page.Jobs {
		fmt.Println(job.Kind, job.Tags, string(job.Args))
	}
	// Output:
	// paused 1
	// crm.sync [acme] {"token":"[secret]"}
}

func ExampleAdmin_Select() {
	ctx := context.Background()
	server, err := miniredis.Run()
	check(err)
	defer server.Close()
	client, err := worker.Connect(ctx, "redis://"+server.Addr())
	check(err)
	defer client.Close()
	remind := worker.Define[int]("invoice.remind")
	_, err = remind.EnqueueMany(ctx, client, []int{1, 2, 3}, worker.Tags("acme"))
	check(err)

	a := admin.New(client)
	selection, err := a.Select(ctx, admin.Delete, admin.Filter{Tag: "acme"})
	check(err)
	fmt.Printf("Delete %d jobs?\n", selection.Jobs)
	_, err = remind.Enqueue(ctx, client, 4, worker.Tags("acme")) // while the operator thinks
	check(err)

	outcome, err := a.Confirm(ctx, admin.Delete, selection.ID)
	check(err)
	fmt.Println("deleted", outcome.Applied)
	// Output:
	// Delete 3 jobs?
	// deleted 3
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
