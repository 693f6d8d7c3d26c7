package admin_test

import (
	"context"
	"fmt"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

func ExampleAdmin_Erase() {
	var ( // the application's own
		client  *worker.Client
		db      sqldb.AnyDB
		exports checkpoint.Bucket
	)
	ctx := context.Background()

	erased, err := admin.New(client).Erase(ctx, admin.Erasure{
		Tenant:    "acme",
		Databases: []sqldb.AnyDB{db},
		Stores:    []checkpoint.Bucket{exports},
	})
	for _, file := range erased.Exports {
		fmt.Println("Remove", file)
	}
	check(err)
}
