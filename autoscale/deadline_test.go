package autoscale_test

import (
	"context"
	"testing"
	"time"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestAnEmptyPoolWakesForTheDeadlineOfAWaitingJob(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		env := testutil.New(t, testutil.WithRedis(f.store.Redis))
		plain.Handle(env.Worker, func(ctx context.Context, job *worker.Job[task]) error {
			_, err := iteration.Await[bool](ctx, job, "confirm", 72*time.Hour)
			return err
		})
		f.enqueue(plain, 1)
		env.Drain()
		for _, replicas := range []int{0, 1} {
			f.store.Advance(48 * time.Hour)
			f.expect(autoscale.Config{ScaleToZero: true}, replicas, "")
		}
	})
}
