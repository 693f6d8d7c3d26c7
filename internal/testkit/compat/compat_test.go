// Package compat_test loads what earlier releases stored, and finishes it. The files in testdata never
// change. A new format adds one with
//
//	go test ./internal/testkit/compat -write
package compat_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var write = flag.Bool("write", false, "write the fixture of the present format")

type args struct {
	Name string `json:"name"`
	Pad  string `json:"pad,omitzero"`
}

var (
	plain   = worker.Define[args]("plain")
	after   = worker.Define[worker.Ended[args]]("after")
	flaky   = worker.Define[args]("flaky", worker.Finally(after), worker.Backoff(func(int) time.Duration { return time.Hour }))
	limited = worker.Define[args]("limited", worker.LimitPer(1), worker.Queue("held"))
	rated   = worker.Define[args]("rated", worker.RatePer(1, time.Hour))
	unique  = worker.Define[args]("unique", worker.Unique(worker.UntilEnded), worker.Queue("held"))
	parent  = worker.Define[args]("parent")
	imports = worker.Define[args]("import")
	exports = worker.Define[args]("export")
	byID    = worker.Define[args]("ids")
)

// An app is the jobs' code, and what it has done.
type app struct {
	*testutil.Env
	bucket bucket
	broken bool
	ran    []string
	units  map[string][]int64
}

func newApp(t *testing.T, rdb redis.UniversalClient) *app {
	config := worker.Config{Name: "fixture", Version: "fixture", Logger: slog.New(slog.DiscardHandler)}
	a := &app{Env: testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(config)), bucket: newBucket(t), units: map[string][]int64{}}
	for _, kind := range []*worker.Kind[args]{plain, flaky, limited, rated, unique} {
		kind.Handle(a.Worker, a.note)
	}
	after.Handle(a.Worker, func(_ context.Context, job *worker.Job[worker.Ended[args]]) error {
		a.ran = append(a.ran, "after "+job.Args.Args.Name)
		return nil
	})
	parent.Handle(a.Worker, func(ctx context.Context, job *worker.Job[args]) error {
		joined, err := iteration.FanOut(ctx, job, "children", iteration.Slice([]string{worker.DefaultQueue, "held"}),
			func(_ context.Context, queue string) (worker.Child, error) {
				return plain.Child(args{Name: "child in " + queue}, worker.Queue(queue)), nil
			})
		return errors.Join(err, worker.SetResult(job, joined.Completed))
	})
	imports.Handle(a.Worker, a.importRows)
	exports.Handle(a.Worker, a.exportRows)
	byID.Handle(a.Worker, a.visitIDs)
	return a
}

func (a *app) note(_ context.Context, job *worker.Job[args]) error {
	switch {
	case a.broken && job.Args.Name == "dead":
		return worker.Permanent(errors.New("no"))
	case a.broken && job.Args.Name == "retrying":
		return errors.New("not yet")
	}
	a.ran = append(a.ran, job.Args.Name+job.Header("note")+strings.Repeat("+", len(job.Args.Pad)/5000))
	return nil
}

func (a *app) importRows(ctx context.Context, job *worker.Job[args]) error {
	type row struct {
		N     int64
		Price float64
	}
	sum, _, err := iteration.Fold(ctx, job, "rows", iteration.CSV[row](a.bucket, "in.csv"), func(_ context.Context, r row) (float64, error) {
		a.units["import"] = append(a.units["import"], r.N)
		return r.Price, nil
	}, func(sum *float64, price float64) { *sum += price })
	return errors.Join(err, worker.SetResult(job, sum))
}

func (a *app) exportRows(ctx context.Context, job *worker.Job[args]) error {
	_, err := iteration.Export(ctx, job, "rows", iteration.Range(1, 6), iteration.Destination{Bucket: a.bucket, Name: "out.txt.gz"},
		func(_ context.Context, n int64, out *iteration.Output[[]byte]) error {
			a.units["export"] = append(a.units["export"], n)
			return out.Write(fmt.Appendln(nil, "line", n))
		})
	return err
}

func (a *app) visitIDs(ctx context.Context, job *worker.Job[args]) error {
	source := iteration.Unprocessed(iteration.Range(480, 520), progress.IDs[int64](job, "done"), func(n int64) int64 { return n })
	_, err := iteration.Each(ctx, job, "ids", source, func(_ context.Context, n int64) error {
		a.units["ids"] = append(a.units["ids"], n)
		return nil
	})
	return err
}

// stage leaves a job in every state, and returns their IDs.
func (a *app) stage(ctx context.Context) map[string]string {
	ids, c := map[string]string{}, a.Client
	add := func(kind *worker.Kind[args], name string, options ...worker.EnqueueOption) string {
		ids[name] = must.Get(kind.Enqueue(ctx, c, args{Name: name}, options...))
		return ids[name]
	}
	halfway := func(kind *worker.Kind[args], stops ...int) {
		id := add(kind, kind.Name())
		for _, units := range stops {
			a.Interrupt(testutil.AfterUnit(units))
		}
		must.Do(c.Pause(ctx, id))
	}
	a.broken = true
	must.Do(c.PauseQueue(ctx, "held"))
	must.Get(a.bucket.Write(ctx, "in.csv", strings.NewReader("N;Price\n1;1,5\n2;oops\n3;2,5\n4;3,0\n5\n6;4,0\n"), checkpoint.WriteOptions{}))
	halfway(imports, 3)
	halfway(exports, 2, 2)
	halfway(byID, 36)

	add(plain, "completed", worker.Keep(30*24*time.Hour), worker.Tags("acme"))
	add(flaky, "dead")
	add(flaky, "retrying")
	add(rated, "first of the hour")
	add(rated, "throttled")
	add(parent, "waiting")
	a.Drain()

	add(plain, "running")
	stream := bridge.Store(c).Partitions[0].NewStream("gone", 8*time.Second, []*job.Kind{{Lane: job.Lane{Kind: "plain"}}})
	must.Get(stream.Exchange(ctx, &queue.Request{Want: 1, Plan: []queue.Turn{{Queue: worker.DefaultQueue, Quota: 1}}}))

	add(limited, "cancelled")
	add(limited, "holder")
	add(limited, "blocked")
	must.Do(c.Cancel(ctx, ids["cancelled"]))
	must.Do(c.Pause(ctx, add(plain, "paused")))
	add(unique, "unique")
	add(plain, "scheduled", worker.After(time.Hour), worker.IdempotencyKey("once", time.Hour))
	add(plain, "ready", worker.Priority(5), worker.Header("note", "!"))
	must.Get(plain.Enqueue(ctx, c, args{"large", strings.Repeat("x", 5000)}))
	must.Do(recurring.Put(ctx, c, recurring.Task{Key: "nightly", Kind: "plain", Schedule: "every day at noon", TimeZone: "Asia/Tokyo"}))
	return ids
}

func fixturePath(format int) string { return fmt.Sprintf("testdata/format%d.json", format) }

func TestThePresentFormatHasAFixture(t *testing.T) {
	if *write {
		rdb := redistest.Real(t).Client(t)
		a := newApp(t, rdb)
		s := snapshot{Jobs: a.stage(t.Context())}
		s.take(t.Context(), rdb, a.bucket)
		file := must.Get(os.OpenFile(fixturePath(script.Format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
		must.Get(file.Write(append(must.Get(json.MarshalIndent(s, "", " ")), '\n')))
		must.Do(file.Close())
	}
	if _, err := os.Stat(fixturePath(script.Format)); err != nil {
		t.Fatal(err)
	}
}

func TestEveryStoredFormatOpensAndFinishes(t *testing.T) {
	for _, path := range must.Get(filepath.Glob("testdata/format*.json")) {
		var s snapshot
		must.Do(json.Unmarshal(must.Get(os.ReadFile(path)), &s))
		t.Run(filepath.Base(path), func(t *testing.T) {
			redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
				a := newApp(t, rdb)
				s.load(t.Context(), rdb, a.bucket)
				bridge.Store(a.Client).Advance(time.Until(s.Taken))
				a.checkStored(t, s.Jobs)
				a.finish(t.Context(), s.Jobs)
				a.checkFinished(t, s.Jobs)
			})
		})
	}
}

func expect[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func (a *app) checkStored(t *testing.T, ids map[string]string) {
	ctx := t.Context()
	for state := range strings.FieldsSeq("scheduled retrying blocked throttled ready running waiting paused dead completed cancelled") {
		expect(t, "state", a.Status(ids[state]).State, state)
	}
	a.Expect(ids["import"], worker.Paused, 2, 1)
	existing, _ := unique.Enqueue(ctx, a.Client, args{Name: "unique"})
	expect(t, "unique key", existing, ids["unique"])
	existing, _ = plain.Enqueue(ctx, a.Client, args{}, worker.IdempotencyKey("once", time.Hour))
	expect(t, "idempotency key", existing, ids["scheduled"])
	expect(t, "task", must.Get(recurring.Get(ctx, a.Client, "nightly")).Next.Format("15:04 MST"), "12:00 JST")
}

func (a *app) finish(ctx context.Context, ids map[string]string) {
	for _, name := range []string{"paused", "import", "export", "ids"} {
		must.Do(a.Client.Resume(ctx, ids[name]))
	}
	must.Do(a.Client.Retry(ctx, ids["dead"]))
	must.Do(a.Client.ResumeQueue(ctx, "held"))
	a.Advance(2 * time.Hour)
	must.Get(bridge.Store(a.Client).Partitions[0].Heartbeat(ctx, &queue.WorkerInfo{ID: "new"}, time.Second)) // revokes the old lease
	a.Drain()
	a.Drain()
}

func (a *app) checkFinished(t *testing.T, ids map[string]string) {
	expect(t, "jobs", strings.Join(slices.Sorted(slices.Values(a.ran)), ", "),
		"after dead, after retrying, blocked, child in held, dead, holder, large+, paused, ready!, retrying, running, scheduled, throttled, unique")
	expect(t, "units", a.units, "map[export:[5 6] ids:[516 517 518 519 520] import:[4 6]]")
	expect(t, "children", string(a.Status(ids["waiting"]).Result), "2")
	expect(t, "sum", string(a.Status(ids["import"]).Result), "11")
	errs := a.RowErrors(ids["import"], "rows")
	expect(t, "row errors", fmt.Sprint(len(errs), errs[0].Row, errs[0].Value, errs[1].Row), "2 3oops6")

	file := must.Get(os.Open(filepath.Join(a.bucket.dir, "out.txt.gz")))
	defer file.Close()
	expect(t, "export", string(must.Get(io.ReadAll(must.Get(gzip.NewReader(file))))), "line 1\nline 2\nline 3\nline 4\nline 5\nline 6\n")
	expect(t, "files", len(must.Get(os.ReadDir(a.bucket.dir))), "2")
}
