package iteration_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

type Invoice struct {
	ID    int64
	Cents int64
}

func ExampleKeyed() {
	unpaid := []Invoice{{1, 500}, {2, 0}, {3, 700}}
	queryUnpaid := func() []Invoice { return slices.Clone(unpaid) }
	charge := func(_ context.Context, invoice Invoice) error {
		fmt.Println("charged invoice", invoice.ID)
		unpaid = slices.DeleteFunc(unpaid, func(other Invoice) bool { return other == invoice })
		return nil
	}
	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		invoices := iteration.Keyed(queryUnpaid(), func(i Invoice) int64 { return i.ID })
		owed := iteration.Filter(invoices, func(i Invoice) bool { return i.Cents > 0 })
		_, err := iteration.Each(ctx, job, "charge", owed, charge)
		return err
	})
	// Output:
	// charged invoice 1
	// charged invoice 3
}
