package sqltest

import (
	"context"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func distinctTests[Tx any]() []test[Tx] {
	source := iteration.Distinct(iteration.Slice([]int64{1, 2, 1, 3, 4, 2, 5, 1}), "n", func(n int64) int64 { return n })
	crashing := func(f *fixture[Tx], handle func(context.Context, *bareJob) error) {
		kind := worker.Define[none]("distinct")
		kind.Handle(f.Worker, handle)
		f.EveryCrash(func() { f.exec("DELETE FROM seen") }, func() (string, error) { return kind.Enqueue(f.Context(), f.Client, none{}) }, func(id string) {
			f.Expect(id, worker.Completed, 5, 3)
			f.expectSeen(upTo(5))
			var messages []string
			for _, e := range f.RowErrors(id, "rows") {
				messages = append(messages, e.Message)
			}
			f.expectTexts("the report", messages, []string{"row 1 has this value too", "row 2 has this value too", "row 1 has this value too"})
			f.expectRows("baton_seen", 0)
		})
	}
	return []test[Tx]{
		{"a load reports duplicates exactly, wherever it crashes", func(f *fixture[Tx]) {
			crashing(f, func(ctx context.Context, job *bareJob) error {
				_, err := iteration.Load(ctx, job, "rows", f.db, source, intoSeen, negating(), iteration.BatchSize(3))
				return err
			})
		}},
		{"so does EachTx", func(f *fixture[Tx]) {
			crashing(f, func(ctx context.Context, job *bareJob) error {
				_, err := iteration.EachTx(ctx, job, "rows", f.db, iteration.Batches(source, 3), func(ctx context.Context, tx Tx, batch []int64) error {
					return f.insert(ctx, tx, batch...)
				})
				return err
			})
		}},
	}
}
