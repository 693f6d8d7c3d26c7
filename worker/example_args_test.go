package worker_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/worker"
)

type PurgeArgs struct {
	Tenant string `json:"tenant"`
	Hours  int    `json:"hours"`
}

func (a PurgeArgs) Validate() error {
	if a.Tenant == "" {
		return errors.New("name the tenant")
	}
	return nil
}

type PurgeArgsV1 struct {
	Company string `json:"company"`
	Days    int    `json:"days"`
}

var Purge = worker.Define[PurgeArgs]("purge",
	worker.Version(2, func(old PurgeArgsV1) (PurgeArgs, error) {
		return PurgeArgs{Tenant: old.Company, Hours: 24 * old.Days}, nil
	}))

func ExampleVersion() {
	ctx := context.Background()
	client, done := demoClient()
	defer done()

	// The last release enqueued this.
	id, err := worker.Define[PurgeArgsV1]("purge").Enqueue(ctx, client, PurgeArgsV1{Company: "acme", Days: 2})
	check(err)

	w := worker.New(client, worker.Config{})
	Purge.Handle(w, func(_ context.Context, job *worker.Job[PurgeArgs]) error {
		fmt.Printf("%+v\n", job.Args)
		return nil
	})
	defer runInBackground(w)()
	status, err := client.Wait(ctx, id)
	check(err)
	fmt.Println(status.State)

	_, err = Purge.Enqueue(ctx, client, PurgeArgs{Hours: 1})
	fmt.Println(err)
	// Output:
	// {Tenant:acme Hours:48}
	// completed
	// enqueue purge: the arguments are not valid: name the tenant
}
