package main

import (
	"context"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// settle ends the deploy and the pauses of queues, and waits until only an operator could move a job.
func (r *round) settle() {
	r.locked(func() {
		r.note(nil, "the faults have stopped")
		d := newDice(r.seed, "calm")
		for _, p := range r.workers() {
			if p.version != latestVersion {
				r.replace(p, d, latestVersion, func() {})
			}
		}
	})
	for _, queue := range queues {
		for r.operator.client.ResumeQueue(context.Background(), queue) != nil { // its connections may all have been cut
			time.Sleep(time.Millisecond)
		}
	}
	r.inPhase(func(c check) func() { return c.calmed })
	r.awaitQuiet()
	r.inPhase(func(c check) func() { return c.settled })
}

// awaitQuiet returns once no job is claimed, and none has changed for longer than any backoff, rate or poll takes.
func (r *round) awaitQuiet() {
	const patience = 2 * time.Minute
	for began, quiet := time.Now(), false; !quiet && r.isSound(); {
		time.Sleep(100 * time.Millisecond)
		r.locked(func() {
			quiet = len(r.claims) == 0 && time.Since(r.lastChange) > 2*time.Second+r.lease/4
			if !quiet && time.Since(began) > patience {
				busy := r.lastChanged
				for c := range r.claims {
					busy = c.job
				}
				r.require(jobsEnd, false, busy, "is still busy after %v with no fault", patience)
			}
		})
	}
}

// finishJobs does what an operator would, so that every job ends. It never touches one that should move by itself.
func (r *round) finishJobs() {
	r.locked(func() { r.mended = true })
	retried := map[*job]bool{}
	for range 20 {
		var todo []func()
		r.eachJob(func(j *job) {
			var action admin.Action
			switch state := j.state(); {
			case state == worker.Paused && (j.mayBePaused || j.excuse() != ""):
				action = admin.Resume
			case state == worker.Scheduled && time.Until(time.UnixMilli(j.Due)) > time.Minute && j.args.NotBefore != 0:
				action = admin.RunNow
			case state == worker.Dead && !retried[j] && j.args.Seed%2 == 0: // the others are left to expire
				action, retried[j] = admin.Retry, true
			default:
				return
			}
			todo = append(todo, func() { r.act(action, j) })
		})
		if len(todo) == 0 || !r.isSound() {
			break
		}
		for _, act := range todo {
			act()
		}
		r.awaitQuiet()
	}
	r.inPhase(func(c check) func() { return c.ended })
}

// age lets every retention pass. Time costs nothing while no worker runs, so one only looks in now and then. It takes
// several visits, since what one removes may leave something for the next.
func (r *round) age() {
	d := newDice(r.seed, "age")
	for range 4 {
		r.stopWorkers()
		time.Sleep(100 * 24 * time.Hour)
		r.locked(func() { r.startWorker(d, latestVersion) })
		time.Sleep(time.Second)
	}
	r.stopWorkers()
	r.inPhase(func(c check) func() { return c.aged })
}

// inPhase calls one hook of every check. These hooks take the lock themselves, so that they can call Redis.
func (r *round) inPhase(hook func(check) func()) {
	for _, c := range r.checks {
		if f := hook(c); f != nil {
			f()
		}
	}
}
