//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

func TestAnOldWorkerNeitherLosesNorStrandsAJobThatWaits(t *testing.T) {
	eachFleet(t, func(f *fleet) {
		enqueue := func(account string, n int) string {
			return must.Get(approval.Enqueue(f.Context(), f.client, approvalArgs{account, n}))
		}
		reaches := func(id string, state worker.State) {
			f.Helper()
			f.await("job "+id+" is "+string(state), func() bool { return f.status(id).State == state })
		}
		first := f.start(f.new)
		waiter, sleeper := enqueue("acme", 1), enqueue("globex", 2)
		must.OK(f.T, f.client.Signal(f.Context(), sleeper, "approve", time.Hour))
		reaches(waiter, worker.Waiting)
		f.await("it sleeps", func() bool { return time.Until(f.status(sleeper).Due) > time.Minute })
		first.terminate()

		// An old worker promotes the jobs that come due, and leaves those that wait.
		old := f.start(f.old)
		next, fresh := enqueue("acme", 3), enqueue("initech", 4)
		must.OK(f.T, f.client.Reschedule(f.Context(), sleeper, time.Time{}))
		reaches(sleeper, worker.Ready)
		reaches(fresh, worker.Ready)
		enqueue("acme", 5)
		enqueue("initech", 6)
		if f.status(waiter).Awaits == nil || f.status(next).Follows != waiter {
			f.Fatalf("the jobs are %+v and %+v", f.status(waiter), f.status(next))
		}

		f.start(f.new)
		for _, id := range []string{waiter, next, fresh} {
			must.OK(f.T, f.client.Signal(f.Context(), id, "approve", time.Millisecond))
		}
		for id, want := range map[string]int{waiter: 1, sleeper: 2, next: 5, fresh: 6} {
			reaches(id, worker.Completed)
			if got := must.Get(worker.ResultOf[int](f.status(id))); got != want {
				f.Errorf("a job ran with %d, want %d", got, want)
			}
		}
		old.terminate()
	})
}
