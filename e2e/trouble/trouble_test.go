//go:build unix

package trouble

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

const mend = syscall.SIGUSR1

func TestTroubleIsNamedInTimeAndClears(t *testing.T) {
	together(t, map[string]func(*fleet){
		"the only worker is killed, with the monitor whose turn it is": func(f *fleet) {
			w := f.worker("monitor")
			f.awaitMonitors(1)
			f.watch()
			id := f.add(endless, 0)
			must.Eventually(f, "it has an estimate", func() bool { return strings.Contains(f.page("job?id="+id), "</strong> left") })
			w.Kill()
			f.expect("stranded")
			f.expectWhy(id, "is gone")
			if page := f.page(""); strings.Contains(page, "Nothing is running") || !strings.Contains(page, "Worker gone") {
				f.Errorf("the overview does not show the job:\n%s", page)
			}
			f.worker()
			f.expect()
		},
		"one queue's worker is killed, and another recovers its job": func(f *fleet) {
			w := f.worker()
			f.worker("other-queue")
			f.watch()
			id := f.reach(f.add(endless, 0), worker.Running)
			w.Kill()
			f.expect("stranded")
			f.expectWhy(f.reach(id, worker.Ready), "No worker handles endless in queue default")
			f.worker()
			f.expect()
		},
		"the workers stop, and a job comes due": func(f *fleet) {
			w := f.worker()
			f.watch()
			f.reach(f.add(quick, 0), worker.Completed)
			w.Stop(syscall.SIGTERM)
			f.add(quick, 0, worker.After(time.Millisecond))
			f.expect("stranded")
			f.worker()
			f.expect()
		},
		"a unit hangs before the first checkpoint, with jobs behind its limit": func(f *fleet) {
			w := f.worker()
			f.watch()
			hung := f.reach(f.add(hanging, 50), worker.Running)
			behind := must.Get(hanging.EnqueueMany(f.Context(), f.client, make([]int, 20)))[0]
			f.expect("held", "stalled")
			f.expectWhy(hung, "Its unit has hung for")
			f.expectWhy(behind, hung)
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"a hand-written loop that only counts rows hangs": func(f *fleet) {
			w := f.worker()
			f.watch()
			id := f.reach(f.add(counting, 0), worker.Running)
			must.Eventually(f, "it has counted", func() bool { return must.Get(progress.Read(f.Context(), f.client, id)).Done > 0 })
			f.expect("stalled")
			f.expectWhy(id, "Its unit has hung for")
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"the first unit after a resume hangs": func(f *fleet) {
			w := f.worker()
			f.watch()
			f.add(resuming, 50)
			f.expect("stalled")
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"a unit hangs after a long step": func(f *fleet) {
			f.worker()
			f.watch()
			id := f.add(prepared, 50)
			must.Eventually(f, "its loop has begun", func() bool { return len(must.Get(progress.Read(f.Context(), f.client, id)).Steps) == 2 })
			f.expect("stalled")
		},
		"jobs are held behind a signal that does not come": func(f *fleet) {
			f.worker()
			f.watch()
			id := f.reach(f.add(approval, 1), worker.Waiting)
			f.addLongAgo(approval, 3)
			f.expect("held")
			f.expectWhy(id, "Awaits the signal")
			must.OK(f, f.client.Signal(f.Context(), id, "approval", true))
			f.expect()
		},
		"jobs are late": func(f *fleet) {
			w := f.worker("one-slot")
			f.watch()
			f.reach(f.add(plain, 0), worker.Running)
			f.addLongAgo(quick, 3)
			f.expect("late")
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"a task is skipped behind a stuck job": func(f *fleet) {
			w := f.worker("scheduler")
			f.watch()
			f.put(recurring.Task{Kind: plain.Name(), Schedule: "every 1 seconds", NoOverlap: true})
			f.expect("skipped")
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"no scheduler is running": func(f *fleet) {
			f.worker()
			f.watch()
			f.put(recurring.Task{Kind: quick.Name(), Schedule: "every 1 seconds"})
			f.expect("late", "unwatched")
			f.worker("scheduler")
			f.expect()
		},
		"another monitor is killed": func(f *fleet) {
			other := f.start(f.command("alerts", "watch", "--name", "other"), "watching")
			f.watch()
			f.awaitMonitors(2)
			other.Kill()
			f.expect("unwatched")
			must.OK(f, f.command("alerts", "dismiss", "other").Run())
			f.expect()
		},
		"the autoscaler is killed": func(f *fleet) {
			f.watch()
			f.autoscale().Kill()
			f.expect("unwatched")
			f.autoscale()
			f.expect()
		},
		"a kind fails": func(f *fleet) {
			w := f.worker()
			f.watch()
			f.add(failing, 0)
			f.expect("failing")
			must.OK(f, w.Signal(mend))
			f.expect()
		},
		"Redis is killed": func(f *fleet) {
			f.watch()
			f.awaitMonitors(1)
			f.redis.Kill()
			f.expect("unwatched")
			must.OK(f, f.redis.Restart())
			f.expect()
			must.Eventually(f, "the history has it", func() bool { return strings.Contains(f.page("alerts"), "Redis does not answer") })
		},
	})
}

func TestAFleetThatIsWellRaisesNothing(t *testing.T) {
	together(t, map[string]func(*fleet){
		"jobs that are slow or wait by design": func(f *fleet) {
			f.worker("scheduler")
			f.watch()
			must.OK(f, f.client.PauseQueue(f.Context(), "paused"))
			inPausedQueue := f.add(quick, 0, worker.Queue("paused"))
			waitingParent := f.add(parent, 0)
			for _, kind := range []*worker.Kind[int]{plain, slow, paced, approval} {
				f.add(kind, 1)
			}
			f.reach(f.add(limited, 0), worker.Running)
			f.addLongAgo(limited, 5)
			f.reach(f.add(rated, 0), worker.Completed)
			throttled := f.reach(f.add(rated, 0), worker.Throttled)
			f.put(recurring.Task{Kind: endless.Name(), Schedule: "every 1 seconds", NoOverlap: true})
			f.expectPeace(promised)
			f.expectWhy(inPausedQueue, "Its queue, paused, is paused")
			f.expectWhy(throttled, "allows 1 every 1m")
			if page := f.page("job?id=" + waitingParent); !strings.Contains(page, "2 have not ended") {
				f.Errorf("the parent does not say what it waits for:\n%s", page)
			}
		},
		"deploys, with a backlog": func(f *fleet) {
			old := f.worker("one-slot", "scheduler", "monitor")
			f.watch()
			f.put(recurring.Task{Kind: quick.Name(), Schedule: "every 1 seconds"})
			f.reach(f.add(endless, 0), worker.Running)
			f.add(endless, 0)
			f.add(endless, 0)
			next := f.worker("one-slot", "scheduler", "monitor")
			old.Stop(syscall.SIGTERM)
			f.expectPeace(20 * time.Second) // until the backlog is older than a gap may last
			next.Stop(syscall.SIGTERM)
			f.expectPeace(7 * time.Second)
			f.worker("scheduler", "monitor")
			f.expectPeace(5 * time.Second)
		},
		"a loop that only counts rows, which a deploy would start again": func(f *fleet) {
			f.worker()
			f.add(recount, 0)
			must.Eventually(f, "the overview says so", func() bool { return strings.Contains(f.page(""), "A deploy would repeat work") })
			f.expectPeace(10 * time.Second)
		},
		"a machine that sleeps, and wakes its monitor first": func(f *fleet) {
			w := f.worker()
			f.reach(f.add(endless, 0), worker.Running)
			watcher := f.watch()
			f.awaitMonitors(1)
			time.Sleep(2 * time.Second) // until it is between two checks
			must.OK(f, w.Signal(syscall.SIGSTOP))
			must.OK(f, watcher.Signal(syscall.SIGSTOP))
			time.Sleep(12 * time.Second)
			must.OK(f, watcher.Signal(syscall.SIGCONT))
			time.Sleep(time.Second)
			must.OK(f, w.Signal(syscall.SIGCONT))
			must.Eventually(f, "the worker is back", func() bool { return f.overview() == nil })
			f.expectPeace(8 * time.Second)
		},
		"a pool that has scaled to zero, and boots slowly for a job": func(f *fleet) {
			f.watch()
			f.autoscale("--min", "0")
			f.expectPeace(3 * time.Second)
			f.add(quick, 0)
			f.expectPeace(promised)
		},
	})
}
