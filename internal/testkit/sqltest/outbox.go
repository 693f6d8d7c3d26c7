package sqltest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func outboxTests[Tx any]() []test[Tx] {
	type f = fixture[Tx]
	return []test[Tx]{
		{"JobExistsOnlyIfItsTransactionCommits", (*f).commitDecides},
		{"UnitOfALoopEnqueuesOnce", (*f).unitEnqueues},
		{"RelayKilledOrFrozenAnywhereEnqueuesOnce", (*f).relayDisturbed},
		{"IDLeadsToItsJobOrItsTwin", (*f).idIsFollowed},
		{"WorkerWhoseRelayFailsIsNotHealthy", (*f).relayHealth},
		{"RelayKeepsKeysAndSchedules", (*f).relayKeepsRules},
		{"RelayDebouncesInOrder", (*f).relayDebounces},
		{"RelayMovesManyAndLargeJobsOfItsOwnPrefix", (*f).relayBulk},
		{"WorkersRelayPastAnOpenTransaction", (*f).relayService},
	}
}

type number struct{ N int64 }

var numbered = worker.Define[number]("numbered")

// collect handles numbered jobs, which leave nothing in Redis.
func (f *fixture[Tx]) collect() *[]int64 {
	ran := new([]int64)
	numbered.Handle(f.Worker, func(_ context.Context, job *worker.Job[number]) error {
		*ran = append(*ran, job.Args.N)
		return nil
	})
	return ran
}

func (f *fixture[Tx]) store() *queue.Store { return bridge.Store(f.Client) }

func (f *fixture[Tx]) transact(commit bool, do func(*worker.Client)) {
	f.Helper()
	tx, err := f.faults.Begin(f.Context(), time.Minute)
	must.OK(f.T, err)
	do(f.db.Within(tx.Tx, f.Client))
	if commit {
		must.OK(f.T, tx.Commit())
	} else {
		tx.Rollback()
	}
}

func (f *fixture[Tx]) post(commit bool, n int64, options ...worker.EnqueueOption) (id string) {
	f.Helper()
	f.transact(commit, func(client *worker.Client) {
		var err error
		id, err = numbered.Enqueue(f.Context(), client, number{n}, options...)
		must.OK(f.T, err)
	})
	return id
}

// relay empties the outbox, checks that nothing is left over, and runs the jobs.
func (f *fixture[Tx]) relay() {
	f.Helper()
	must.OK(f.T, f.db.Relay(f.Context(), f.Client))
	f.expectRows("baton_outbox WHERE prefix = 'baton'", 0)
	if keys := f.redis.Keys(f.Context(), "*receipts").Val(); len(keys) > 0 {
		f.Fatalf("the relay left %q", keys)
	}
	f.Drain()
}

func (f *fixture[Tx]) expectNoTables(err error) {
	f.Helper()
	if !errors.Is(err, sqlstore.ErrNoTables) {
		f.Fatalf("the error is %v, want one about the tables", err)
	}
}

func (f *fixture[Tx]) commitDecides() {
	ran := f.collect()
	outage := redistest.Fail(f.redis, redistest.Always, redistest.Any)
	id := f.post(true, 1, worker.Keep(time.Hour))
	f.post(false, 2)
	outage.Clear()
	f.Drain()
	f.expectSame("the run before the relay", *ran, nil)
	f.relay()
	f.expectSame("the run", *ran, upTo(1))
	f.Expect(id, worker.Completed, 0, 0)
}

func (f *fixture[Tx]) idIsFollowed() {
	f.collect()
	key := worker.IdempotencyKey("key", time.Hour)
	first, twin, rolledBack, deleted := f.post(true, 1, key), f.post(true, 2, key), f.post(false, 3), f.post(true, 4, worker.After(time.Hour))
	for _, id := range []string{first, twin, rolledBack} {
		f.Expect(id, worker.Pending, 0, 0)
	}
	f.relay()
	must.OK(f.T, f.Client.Delete(f.Context(), deleted))
	for _, id := range []string{first, twin} {
		if status, err := f.Client.Wait(f.Context(), id); err != nil || status.State != worker.Completed || status.ID != first {
			f.Fatalf("%s leads to %+v, %v", id, status, err)
		}
	}
	if err := f.Client.Delete(f.Context(), twin); !errors.Is(err, worker.ErrWrongState) {
		f.Fatalf("deleting a duplicate returned %v", err)
	}
	for _, id := range []string{deleted, rolledBack} {
		if status, err := f.Client.Status(f.Context(), id); !errors.Is(err, worker.ErrNotFound) {
			f.Fatalf("%s leads to %+v, %v", id, status, err)
		}
		f.Advance(6 * time.Minute)
		f.relay()
	}
}

func (f *fixture[Tx]) relayHealth() {
	refusal := redistest.Fail(f.redis, redistest.Always, redistest.Containing("receipt_fence"))
	f.post(true, 1)
	ctx, stop := context.WithCancel(f.Context())
	stopped := make(chan error)
	go func() { stopped <- f.db.Run(ctx, f.Worker) }()
	for _, failing := range []bool{true, false} {
		for began := time.Now(); errors.Is(f.db.Healthy(), redistest.ErrInjected) != failing; time.Sleep(10 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				f.Fatalf("its health is %v", f.db.Healthy())
			}
		}
		refusal.Clear()
	}
	stop()
	must.OK(f.T, <-stopped)
}

func (f *fixture[Tx]) unitEnqueues() {
	ran := f.collect()
	f.each(15, func(ctx context.Context, tx Tx, batch []int64) error {
		_, err := numbered.Enqueue(ctx, f.db.Within(tx, f.Client), number{batch[0]})
		return err
	})
	f.Crash(testutil.AfterUnit(2))
	f.Drain()
	f.relay()
	f.expectSame("the run", *ran, []int64{1, 6, 11})
}

func (f *fixture[Tx]) relayDisturbed() {
	ran := f.collect()
	meanwhile := func() {
		f.faults.around = nil
		f.relay()
		f.Advance(30 * 24 * time.Hour)
	}
	var n int64
	for _, killed := range []bool{true, false} {
		for point, reached := 1, true; reached; point++ {
			n++
			f.post(true, n)
			passed := 0
			f.faults.around = func() error {
				passed++
				if passed != point {
					return nil
				}
				if killed {
					return io.EOF
				}
				meanwhile()
				return nil
			}
			if err := f.db.Relay(f.Context(), f.Client); !killed {
				must.OK(f.T, err)
			}
			reached = passed >= point
			f.Drain() // so that the job has gone when the next relay comes
			meanwhile()
			f.expectSame("the run", *ran, upTo(n))
		}
	}
	if n < 20 {
		f.Fatalf("only %d points were tried", n)
	}

	f.post(true, n+1)
	lost := redistest.LoseReply(f.redis, 1, redistest.Containing("numbered"))
	if err := f.db.Relay(f.Context(), f.Client); err == nil || lost.Hits() != 1 {
		f.Fatal("no reply was lost")
	}
	f.Drain()
	f.relay()
	f.expectSame("the run", *ran, upTo(n+1))
}

func (f *fixture[Tx]) relayKeepsRules() {
	ran := f.collect()
	key := worker.IdempotencyKey("order-1", time.Hour)
	f.post(true, 1, key)
	f.post(true, 100, key)
	f.post(true, 2, worker.After(time.Minute))
	unique := worker.Define[number]("unique", worker.Unique(worker.UntilEnded, "N"))
	f.transact(true, func(client *worker.Client) {
		_, err := unique.EnqueueMany(f.Context(), client, []number{{1}, {1}, {2}})
		must.OK(f.T, err)
	})
	f.relay()
	f.expectSame("the run", *ran, upTo(1))
	if jobs := testutil.Enqueued(f.Env, unique); len(jobs) != 2 {
		f.Fatalf("the unique jobs are %+v, want two", jobs)
	}
	if _, err := numbered.Enqueue(f.Context(), f.Client, number{101}, key); !errors.As(err, new(*worker.DuplicateError)) {
		f.Fatalf("the key was forgotten: %v", err)
	}
	f.Advance(2 * time.Minute)
	f.Drain()
	f.expectSame("the run", *ran, upTo(2))
}

func (f *fixture[Tx]) relayBulk() {
	f.post(true, 1)
	f.Env = f.newEnv(worker.Prefix("other"), worker.Partitions(2))
	texts := worker.Define[string]("texts")
	args := slices.Repeat([]string{"é\x00'"}, 500)
	for i := range 4 {
		args[i] = strings.Repeat("x", 700_000)
	}
	f.transact(true, func(client *worker.Client) {
		_, err := texts.EnqueueMany(f.Context(), client, args)
		must.OK(f.T, err)
	})
	must.OK(f.T, f.db.Relay(f.Context(), f.Client))
	f.expectRows("baton_outbox", 1)
	var got []string
	for _, job := range testutil.Enqueued(f.Env, texts) {
		got = append(got, job.Args)
	}
	slices.Sort(got)
	if !slices.Equal(got, args) {
		f.Fatalf("%d jobs arrived, which are not the %d that were enqueued", len(got), len(args))
	}
}

func (f *fixture[Tx]) relayService() {
	ctx, stop := context.WithTimeout(f.Context(), 20*time.Second)
	defer stop()
	ran := make(chan int64, 2)
	w := worker.New(f.Client, worker.Config{})
	numbered.Handle(w, func(_ context.Context, job *worker.Job[number]) error { ran <- job.Args.N; return nil })
	w.Add(f.db)
	ended := make(chan error, 1)
	expect := func(want int64) {
		select {
		case n := <-ran:
			f.expectSame("the run", []int64{n}, []int64{want})
		case err := <-ended:
			f.Fatalf("job %d never ran (%v)", want, err)
		}
	}

	f.transact(true, func(client *worker.Client) {
		_, err := numbered.Enqueue(ctx, client, number{1})
		must.OK(f.T, err)
		go func() { ended <- w.Run(ctx) }()
		if f.tables.Dialect != sqlstore.SQLite { // which has one writer
			for n := int64(2); n <= 3; n++ {
				f.post(true, n)
				expect(n)
			}
		}
	})
	expect(1)
	stop()
	must.OK(f.T, <-ended)
}
