package iteration_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
)

// flawed gives 1 to n, of which the multiples of 3 cannot be read. Rows are numbered by row.
func flawed(n int, row func(int) int64) iteration.Source[int, int] {
	return iteration.SourceFunc[int, int](func(_ context.Context, after *int, yield func(iteration.Item[int, int]) bool) error {
		for i := 1; i <= n; i++ {
			item := iteration.Item[int, int]{Value: i, Cursor: i, Row: row(i)}
			if i%3 == 0 {
				item.Problems = []progress.RowError{{Code: "unreadable"}}
			}
			if (after == nil || i > *after) && !yield(item) {
				break
			}
		}
		return nil
	})
}

func TestAUnitKnowsTheRowThatTheReportGivesIt(t *testing.T) {
	for name, row := range map[string]func(int) int64{"counted": func(int) int64 { return 0 }, "numbered": func(i int) int64 { return int64(10 * i) }} {
		t.Run(name, func(t *testing.T) {
			env := testutil.New(t)
			enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
				_, err := iteration.Each(ctx, job, "single", flawed(7, row), func(ctx context.Context, _ int) error {
					return iteration.Reject(fmt.Errorf("%d", iteration.Row(ctx)))
				}, iteration.Parallel(3))
				if err != nil {
					return err
				}
				_, err = iteration.Each(ctx, job, "batched", iteration.Batches(flawed(7, row), 4), func(ctx context.Context, batch []int) error {
					for i := range batch {
						iteration.RejectAt(ctx, i, fmt.Errorf("%d", iteration.RowAt(ctx, i)))
					}
					return nil
				})
				return err
			})
			env.EveryBoundary(func() {}, enqueue, func(id string) {
				errs := append(env.RowErrors(id, "single"), env.RowErrors(id, "batched")...)
				if len(errs) != 14 {
					t.Fatalf("%d errors", len(errs))
				}
				for _, e := range errs {
					if e.Code != "unreadable" && e.Message != strconv.FormatInt(e.Row, 10) {
						t.Errorf("row %d took itself for row %s", e.Row, e.Message)
					}
				}
			})
		})
	}
}
