//go:build unix

package worker_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

const childRedis = "BATON_TEST_CHILD_REDIS"

// The kinds that a child process runs. Each unit prints a line and then does what Text says.
var (
	counting  = worker.Define[task]("counting", worker.MaxAttempts(1), onePerCompany)
	neighbour = worker.Define[task]("neighbour", worker.MaxAttempts(1), kept)
	fleeting  = worker.Define[task]("fleeting", worker.MaxAttempts(1))
)

func init() {
	url := os.Getenv(childRedis)
	if url == "" {
		return
	}
	ctx := signals.Watch(context.Background())
	c, err := worker.Connect(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	w := worker.New(c, worker.Config{Concurrency: 30, Lease: 800 * time.Millisecond, Grace: time.Minute, Logger: quiet})
	counting.Handle(w, count)
	neighbour.Handle(w, func(context.Context, *taskJob) error { time.Sleep(200 * time.Millisecond); return nil })
	fleeting.Handle(w, func(_ context.Context, job *taskJob) error {
		if job.Args.Text == "die" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the test does, however that goes
		os.Exit(3)
	}()
	if err := w.Run(ctx); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func count(ctx context.Context, job *taskJob) error {
	var options []iteration.Option
	if job.Args.Text == "advance and die" {
		options = append(options, iteration.CommitEveryUnit())
	}
	units := 0
	_, err := iteration.Each(ctx, job, "count", iteration.Range(1, int64(job.Args.N)), func(ctx context.Context, n int64) error {
		fmt.Println(job.ID, n)
		switch units++; {
		case job.Args.Text == "die", job.Args.Text == "advance and die" && units == 2:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		case job.Args.Text == "hang":
			<-ctx.Done()
		}
		time.Sleep(2 * time.Millisecond)
		return nil
	}, options...)
	if err != nil {
		return err
	}
	return worker.SetResult(job, os.Getpid())
}

// A fleet is worker processes and the units that they have begun.
type fleet struct {
	t      *testing.T
	rdb    redis.UniversalClient
	client *worker.Client
	mu     sync.Mutex
	units  []string
}

type process struct {
	*os.Process
	exited chan struct{}
	err    error
}

func onFleet(t *testing.T, test func(t *testing.T, f *fleet)) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		t.Parallel()
		test(t, &fleet{t: t, rdb: rdb, client: clientOf(t, rdb)})
	})
}

func (f *fleet) spawn() *process {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childRedis+"=redis://"+f.rdb.(*redis.Client).Options().Addr)
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	must.OK(f.t, err)
	out, err := cmd.StdoutPipe()
	must.OK(f.t, err)
	must.OK(f.t, cmd.Start())
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			f.mu.Lock()
			f.units = append(f.units, lines.Text())
			f.mu.Unlock()
		}
		p.err = cmd.Wait()
	}()
	f.t.Cleanup(func() { _ = p.Kill(); <-p.exited })
	return p
}

func (f *fleet) begun() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.units)
}

func (f *fleet) awaitUnits(more int) {
	target := len(f.begun()) + more
	must.Eventually(f.t, "more units have begun", func() bool { return len(f.begun()) >= target })
}

// finish waits for a job, and then for the last line that it printed.
func (f *fleet) finish(id string, n int) *worker.Status {
	status := reach(f.t, f.client, id, worker.Completed)
	must.Eventually(f.t, "the last unit is read", func() bool { return slices.Contains(f.begun(), fmt.Sprint(id, " ", n)) })
	for unit := 1; unit <= n; unit++ {
		if !slices.Contains(f.begun(), fmt.Sprint(id, " ", unit)) {
			f.t.Fatalf("unit %d was skipped", unit)
		}
	}
	if report, err := progress.Read(f.t.Context(), f.client, id); err != nil || report.Done != int64(n) {
		f.t.Fatalf("report %+v, %v", report, err)
	}
	return status
}

// restartUntilEnded keeps one process running until the job has ended.
func (f *fleet) restartUntilEnded(id string) (status *worker.Status) {
	p := f.spawn()
	must.Eventually(f.t, "the job has ended", func() bool {
		select {
		case <-p.exited:
			p = f.spawn()
		default:
		}
		status, _ = f.client.Status(f.t.Context(), id)
		return status.State.Ended()
	})
	return status
}

func TestSignalsHandAJobOverWithNoUnitRepeated(t *testing.T) {
	onFleet(t, func(t *testing.T, f *fleet) {
		id := enqueue(t, f.client, counting, task{N: 600})
		for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGTERM} {
			p := f.spawn()
			f.awaitUnits(5)
			must.OK(t, p.Signal(signal))
			receive(t, p.exited)
			must.OK(t, p.err)
		}
		f.spawn()
		if s := f.finish(id, 600); len(f.begun()) != 600 || s.Interruptions < 3 || s.Crashes+s.Errors != 0 {
			t.Fatalf("%d units began; status %+v", len(f.begun()), s)
		}
	})
}

func TestSecondSIGINTSkipsTheWait(t *testing.T) {
	onFleet(t, func(t *testing.T, f *fleet) {
		id := enqueue(t, f.client, counting, task{N: 1, Text: "hang"})
		p := f.spawn()
		f.awaitUnits(1)
		must.OK(t, p.Signal(syscall.SIGINT))
		must.Eventually(t, "the worker is stopping", func() bool { // or the two signals may arrive as one
			workers, _, err := bridge.Store(f.client).Workers(t.Context())
			return err == nil && len(workers) == 1 && workers[0].Stopping
		})
		must.OK(t, p.Signal(syscall.SIGINT))
		receive(t, p.exited) // sooner than the grace period of a minute
		if s, _ := f.client.Status(t.Context(), id); p.err != nil || s.State == worker.Completed {
			t.Fatalf("exit %v, status %+v", p.err, s)
		}
	})
}

func TestKillSkipsNothingAndKeepsTheLimit(t *testing.T) {
	for name, afterKill := range map[string]func(*fleet){
		"lease lapses":          func(*fleet) {},
		"lease deleted by hand": func(f *fleet) { must.OK(f.t, f.rdb.Del(f.t.Context(), "{baton:0}:leases", "{baton:0}:workers").Err()) },
	} {
		t.Run(name, func(t *testing.T) {
			onFleet(t, func(t *testing.T, f *fleet) {
				ids := enqueueMany(t, f.client, counting, []task{{N: 400}, {N: 5}, {N: 5}})
				p := f.spawn()
				f.awaitUnits(100)
				must.OK(t, p.Kill())
				receive(t, p.exited)
				afterKill(f)
				f.spawn()
				f.finish(ids[2], 5)
				if s := f.finish(ids[0], 400); s.Crashes != 1 || s.Errors != 0 {
					t.Fatalf("status %+v", s)
				}
				if !slices.IsSortedFunc(f.begun(), func(a, b string) int { return strings.Compare(a[:24], b[:24]) }) {
					t.Fatal("the jobs of one limit key overlapped")
				}
			})
		})
	}
}

func TestFrozenWorkerChangesNothingWhenItWakes(t *testing.T) {
	onFleet(t, func(t *testing.T, f *fleet) {
		ids := enqueueMany(t, f.client, counting, []task{{N: 300}, {N: 1, Text: "hang"}, {N: 1}})
		frozen := f.spawn()
		f.awaitUnits(10)
		must.OK(t, frozen.Signal(syscall.SIGSTOP))
		successor := f.spawn()
		before := f.finish(ids[0], 300)
		reach(t, f.client, ids[1], worker.Running)

		must.OK(t, frozen.Signal(syscall.SIGCONT))
		must.OK(t, frozen.Signal(syscall.SIGTERM))
		receive(t, frozen.exited)
		after := f.finish(ids[0], 300)
		if pid, _ := worker.ResultOf[int](after); pid != successor.Pid || after.Interruptions != before.Interruptions {
			t.Fatalf("status went from %+v to %+v", before, after)
		}
		if s, _ := f.client.Status(t.Context(), ids[2]); s.State != worker.Blocked {
			t.Fatalf("the third job is %s", s.State)
		}
	})
}

func TestJobThatKillsItsProcessDiesAlone(t *testing.T) {
	onFleet(t, func(t *testing.T, f *fleet) {
		killer := enqueue(t, f.client, counting, task{N: 1, Text: "die"})
		neighbours := enqueueMany(t, f.client, neighbour, tasks(20))
		if s := f.restartUntilEnded(killer); s.State != worker.Dead || s.Crashes != 5 {
			t.Fatalf("status %+v", s)
		}
		for _, id := range neighbours {
			reach(t, f.client, id, worker.Completed)
		}
	})
}

func TestJobThatKillsItsProcessAmongBriefOnesDiesAlone(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	f, list := &fleet{t: t, rdb: rdb, client: clientOf(t, rdb)}, tasks(4000)
	list[2000].Text = "die"
	ids := enqueueMany(t, f.client, fleeting, list)
	if s := f.restartUntilEnded(ids[2000]); s.State != worker.Dead || s.Crashes != 5 {
		t.Fatalf("status %+v", s)
	}
	f.spawn()
	must.Eventually(t, "all the others have completed", func() bool { return rdb.HLen(t.Context(), "{baton:0}:jobs").Val() == 1 })
}

func TestJobThatAdvancesBetweenCrashesCompletes(t *testing.T) {
	onFleet(t, func(t *testing.T, f *fleet) {
		id := enqueue(t, f.client, counting, task{N: 11, Text: "advance and die"})
		if s := f.restartUntilEnded(id); s.State != worker.Completed || s.Crashes != 10 {
			t.Fatalf("status %+v", s)
		}
	})
}
