package iteration_test

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func ExampleAwait() {
	type Approval struct {
		Yes bool `json:"yes"`
	}
	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		err := iteration.Do(ctx, job, "ask", func(ctx context.Context) error {
			// A real one would send a link, and the page behind it would do this.
			client, id := job.Client(), job.ID
			return client.Signal(ctx, id, "approve", Approval{Yes: true})
		})
		if err != nil {
			return err
		}
		approval, err := iteration.Await[Approval](ctx, job, "approve", 48*time.Hour)
		if err != nil {
			return err
		}
		fmt.Println("approved:", approval.Yes)
		return nil
	})
	// Output: approved: true
}

func ExampleDeadline() {
	type BranchArgs struct {
		Name string `json:"name"`
	}
	closeBranch := worker.Define[BranchArgs]("ledger.branch") // which no worker handles
	const patience = 10 * time.Millisecond

	runOnce(func(ctx context.Context, job *worker.Job[CloseArgs]) error {
		deadline := iteration.Deadline(patience, func(ctx context.Context, overdue iteration.Overdue) (iteration.Decision, error) {
			if overdue.Extensions == 0 {
				return iteration.WaitOn(patience), nil
			}
			for child, err := range progress.Unfinished(ctx, job.Client(), job.ID, "branches") {
				if err != nil {
					return iteration.Decision{}, err
				}
				fmt.Printf("giving up on item %d, %s\n", child.Item.Number, child.Item.Args)
			}
			return iteration.CancelRest(), nil
		})
		joined, err := iteration.FanOut(ctx, job, "branches", iteration.Slice([]string{"Leeds"}), func(_ context.Context, name string) (worker.Child, error) {
			return closeBranch.Child(BranchArgs{name}), nil
		}, deadline)
		if err == nil {
			fmt.Println(joined.Cancelled, "cancelled")
		}
		return err
	})
	// Output:
	// giving up on item 1, {"name":"Leeds"}
	// 1 cancelled
}
