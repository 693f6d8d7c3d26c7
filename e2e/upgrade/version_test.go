//go:build unix

package main

import (
	"slices"
	"testing"

	"github.com/baton/baton/worker"
)

func TestANewerVersionWaitsForAWorkerThatKnowsIt(t *testing.T) {
	eachFleet(t, func(f *fleet) {
		reaches := func(id string, state worker.State) {
			f.Helper()
			f.await("job "+id+" is "+string(state), func() bool { return f.status(id).State == state })
		}
		enqueueOld := func() string { return f.enqueue(f.old, "version 1")["version 1"].ID }
		newer := f.enqueue(f.new, "version 2", "version 2, later")
		first, later := newer["version 2"].ID, newer["version 2, later"].ID

		// An old worker promotes one, and passes over both for a job of its own.
		old := f.start(f.old)
		reaches(later, worker.Ready)
		reaches(enqueueOld(), worker.Completed)

		// It recovers the other from a new worker, and passes over that again.
		killed := f.start(f.new, "-hold=2", shortLease)
		reaches(later, worker.Completed)
		f.await("both have begun", func() bool { return len(killed.ran(purgeKind)) == 2 })
		killed.Kill()
		reaches(first, worker.Ready)
		reaches(enqueueOld(), worker.Completed)
		old.terminate()

		upgraded := enqueueOld()
		last := f.start(f.new)
		reaches(upgraded, worker.Completed)
		reaches(first, worker.Completed)
		last.terminate()

		for p, want := range map[*process][]string{old: {"acme", "acme"}, killed: {"globex", "initech"}, last: {"globex", "tenant acme"}} {
			var got []string
			for _, e := range p.ran(purgeKind) {
				got = append(got, e.Value)
			}
			slices.Sort(got)
			if !slices.Equal(got, want) {
				f.Errorf("a worker of %s purged %q, want %q", p.build.name, got, want)
			}
		}
		for _, id := range []string{first, later, upgraded} {
			if status := f.status(id); status.Errors > 0 || status.Interruptions > 0 {
				f.Errorf("a job paid for its version: %+v", status)
			}
		}
	})
}
