package erasure_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

// The markers are tenants' names, and part of all their data. With no digit or quote, they reach incidents' causes.
const (
	leaver = "zebrafish"
	stayer = "kingfisher"
)

type args struct {
	Company string `json:"company"`
	Note    string `json:"note"`
}

type job = worker.Job[args]

var (
	tenant = worker.Tenant("company")

	tell     = worker.Define[worker.Ended[args]]("tell", worker.Queue("unserved"))
	finally  = worker.Finally(tell)
	reports  = worker.Define[args]("reports", tenant, finally)
	dies     = worker.Define[args]("dies", tenant, worker.MaxAttempts(1))
	recovers = worker.Define[args]("recovers", tenant, worker.Backoff(func(int) time.Duration { return 0 }))
	limited  = worker.Define[args]("limited", tenant, worker.LimitPer(1, "note"), worker.Queue("unserved"), finally)
	rated    = worker.Define[args]("rated", tenant, worker.RatePer(1, time.Hour, "note"))
	unique   = worker.Define[args]("unique", tenant, worker.Unique(worker.UntilEnded))
	loads    = worker.Define[args]("loads", tenant, worker.MaxAttempts(1))
	exports  = worker.Define[args]("exports", tenant, worker.MaxAttempts(1))
	awaits   = worker.Define[args]("awaits", tenant)
	runs     = worker.Define[args]("runs", tenant, finally)
	parent   = worker.Define[args]("parent", tenant, finally)
	branch   = worker.Define[args]("branch")
	leaf     = worker.Define[args]("leaf", finally)
	nightly  = worker.Define[struct{}]("nightly")
)

func tagOf(marker string) string { return "of-" + marker }

func (s *site) handleAll(w *worker.Worker) {
	for _, kind := range []*worker.Kind[args]{limited, rated, unique} {
		kind.Handle(w, func(context.Context, *job) error { return nil })
	}
	reports.Handle(w, func(ctx context.Context, j *job) error {
		return errors.Join(saveEverything(ctx, j, nil), worker.SetResult(j, j.Args.Note))
	})
	dies.Handle(w, func(ctx context.Context, j *job) error {
		return saveEverything(ctx, j, errors.New("died of "+j.Args.Note))
	})
	recovers.Handle(w, func(_ context.Context, j *job) error {
		if j.Attempt == 1 {
			return errors.New("stumbled over " + j.Args.Note)
		}
		return nil
	})
	runs.Handle(w, func(ctx context.Context, j *job) error {
		_, err := iteration.Each(ctx, j, "tick", iteration.Range(1, 1e9), func(context.Context, int64) error { return nil }, iteration.Rate(20, time.Second))
		return err
	})
	awaits.Handle(w, func(ctx context.Context, j *job) error {
		_, err := iteration.Await[string](ctx, j, "never", time.Hour)
		return err
	})
	loads.Handle(w, s.load)
	exports.Handle(w, s.export)
	handleFamilies(w)
}

func identity(text string) string { return text }

func rowsOf(j *job) []string {
	return []string{"a " + j.Args.Note, "bad " + j.Args.Note, "last " + j.Args.Note}
}

// treat rejects one row, and fails the last with end.
func treat(row string, end error) error {
	switch {
	case strings.HasPrefix(row, "bad"):
		return iteration.Reject(errors.New(row))
	case strings.HasPrefix(row, "last"):
		return end
	}
	return nil
}

// saveEverything makes a step's result, IDs, row errors, a cursor and an accumulator.
func saveEverything(ctx context.Context, j *job, end error) error {
	if _, err := iteration.Step(ctx, j, "note", func(context.Context) (string, error) { return j.Args.Note, nil }); err != nil {
		return err
	}
	seen := progress.IDs[string](j, "seen")
	_, _, err := iteration.Fold(ctx, j, "rows", iteration.Keyed(rowsOf(j), identity), func(ctx context.Context, row string) (string, error) {
		seen.Add(ctx, row)
		return row, treat(row, end)
	}, func(all *string, row string) { *all += row })
	return err
}

func (s *site) load(ctx context.Context, j *job) error {
	rows := iteration.Distinct(iteration.Keyed(rowsOf(j), identity), "row", identity)
	_, err := iteration.EachTx(ctx, j, "rows", s.db, rows, func(_ context.Context, _ *sql.Tx, row string) error {
		return treat(row, errors.New("could not load "+row))
	})
	return err
}

func (s *site) export(ctx context.Context, j *job) error {
	to := iteration.Destination{Bucket: checkpoint.Dir(s.dir), Name: j.Args.Company + ".txt"}
	_, err := iteration.Export(ctx, j, "rows", iteration.Slice(rowsOf(j)), to, func(_ context.Context, row string, out *iteration.Output[[]byte]) error {
		return errors.Join(out.Write([]byte(row)), treat(row, errors.New("could not export "+row)))
	})
	return err
}

func fanOut(ctx context.Context, j worker.AnyJob, children ...worker.Child) error {
	_, err := iteration.FanOut(ctx, j, "children", iteration.Range(1, int64(len(children))),
		func(_ context.Context, n int64) (worker.Child, error) { return children[n-1], nil })
	return err
}

func handleFamilies(w *worker.Worker) {
	parent.Handle(w, func(ctx context.Context, j *job) error {
		return fanOut(ctx, j, branch.Child(j.Args), dies.Child(j.Args), leaf.Child(j.Args, worker.After(time.Hour)))
	})
	branch.Handle(w, func(ctx context.Context, j *job) error {
		return fanOut(ctx, j, reports.Child(j.Args), dies.Child(j.Args), recovers.Child(j.Args), leaf.Child(j.Args))
	})
	leaf.Handle(w, func(context.Context, *job) error { return nil })
	nightly.Handle(w, func(ctx context.Context, j *worker.Job[struct{}]) error {
		var children []worker.Child
		for _, marker := range []string{leaver, stayer} {
			a, tag := args{marker, "nightly " + marker}, worker.Tags(tagOf(marker))
			children = append(children, reports.Child(a, tag), dies.Child(a, tag))
		}
		return fanOut(ctx, j, children...)
	})
}

// plant gives a tenant jobs in every state, and returns those that are nobody's children.
func (s *site) plant(marker string) (ids []string) {
	add := func(kind *worker.Kind[args], want worker.State, note string, options ...worker.EnqueueOption) string {
		options = append(options, worker.Tags(tagOf(marker)), worker.Header("who", marker), worker.Keep(time.Hour))
		id := must.Get(kind.Enqueue(s.Context(), s.client, args{marker, note + marker}, options...))
		s.await(id, want)
		ids = append(ids, id)
		return id
	}
	add(reports, worker.Completed, strings.Repeat("large ", 500), worker.IdempotencyKey(marker, time.Hour))
	add(dies, worker.Dead, "")
	add(recovers, worker.Completed, "")
	add(limited, worker.Ready, "")
	add(limited, worker.Blocked, "")
	add(rated, worker.Completed, "")
	add(rated, worker.Throttled, "")
	add(unique, worker.Scheduled, "", worker.After(time.Hour), worker.UniqueKey(marker))
	add(loads, worker.Dead, "")
	add(exports, worker.Dead, "")
	add(runs, worker.Running, "")
	must.OK(s, s.client.Signal(s.Context(), add(awaits, worker.Waiting, ""), "early", marker))
	must.OK(s, s.client.Pause(s.Context(), add(runs, worker.Running, "paused ")))
	s.awaitBranch(add(parent, worker.Waiting, ""))
	cancelled := add(parent, worker.Waiting, "cancelled ")
	s.awaitBranch(cancelled)
	must.OK(s, s.client.Cancel(s.Context(), cancelled))
	return ids
}

func (s *site) awaitBranch(parent string) {
	s.eventually(func() error {
		ended, err := progress.Children(s.Context(), s.client, parent, "children", 0, 10)
		if err == nil && len(ended) < 2 {
			err = fmt.Errorf("%d children of %s have ended", len(ended), parent)
		}
		return err
	})
}

// plantNightly runs a job of no tenant that has children of both, and returns it.
func (s *site) plantNightly() string {
	id := must.Get(nightly.Enqueue(s.Context(), s.client, struct{}{}, worker.Keep(time.Hour)))
	s.await(id, worker.Completed)
	return id
}

// plantGone runs jobs that are not kept, so that nothing leads from a job to their incident or their rate key.
func (s *site) plantGone(marker string) {
	for _, kind := range []*worker.Kind[args]{recovers, rated} {
		s.await(must.Get(kind.Enqueue(s.Context(), s.client, args{marker, "gone " + marker}, worker.Tags(tagOf(marker)))), worker.Completed)
	}
}

func (s *site) plantPending(marker string) {
	tx := must.Get(s.pool.BeginTx(s.Context(), nil))
	must.Get(limited.Enqueue(s.Context(), s.db.Within(tx, s.client), args{marker, marker}, worker.Tags(tagOf(marker))))
	must.OK(s, tx.Commit())
}

// plantTasks leaves each tenant a recurring task that has missed a time, and then made jobs.
func (s *site) plantTasks(markers ...string) {
	watcher, scheduler := s.newWorker(), s.newWorker()
	for _, marker := range markers {
		task := recurring.Task{Key: "sync-" + marker, Kind: limited.Name(), Args: args{marker, "tick " + marker}, Schedule: "every second"}
		must.OK(s, recurring.Put(s.Context(), s.client, task))
	}
	watcher.Add(monitor.Monitor{Rules: []monitor.Rule{{When: monitor.MissedTask, LongerThan: time.Millisecond}}, Every: 50 * time.Millisecond, Logger: watcher.Logger()})
	defer s.start(watcher)()
	for _, marker := range markers {
		s.awaitMarkerIn(marker, "alerts:history", "alerts:state")
	}
	scheduler.Add(recurring.Scheduler{})
	defer s.start(scheduler)()
	for _, marker := range markers {
		s.awaitMarkerIn(marker, "limited\ttick")
	}
}

// awaitMarkerIn waits until a marker is in a place of each name, so that no search passes for want of planting.
func (s *site) awaitMarkerIn(marker string, names ...string) {
	s.Helper()
	s.eventually(func() error {
		places := s.search(marker)
		for _, name := range names {
			if !slices.ContainsFunc(places, func(place string) bool { return strings.Contains(place, name) }) {
				return fmt.Errorf("%s is in no %q, but in:\n%s", marker, name, strings.Join(places, "\n"))
			}
		}
		return nil
	})
}

// planted are the places that plant and plantNightly reach.
var planted = []string{
	":jobs", ":payloads", ":tag:", ":result", ":events", ":steps", ":state", ":errors:", ":ids:", ":outcomes:", ":items:", ":waits", ":files",
	":gates", ":gates:due", ":holders:", ":waiters:", ":starts:", ":expiries", ":stats:incidents",
	"baton_loops", "baton_row_errors", ".baton/",
}
