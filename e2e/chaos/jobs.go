package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

const (
	limit      = 2
	rate       = 2
	ratePeriod = time.Second

	units      = 100 // in a loop, an import or an export
	unitTime   = 10 * time.Millisecond
	spillEvery = 150 * time.Millisecond
	children   = 12
	rejectStep = 13 // an import or export rejects the rows that are multiples of this
	errorStep  = 45 // a loop fails at these, unless its run began there
)

type args struct {
	Key string `json:"key"`
}

type chaosJob = worker.Job[args]

// An answer is a long job's result.
type answer struct {
	Sum   int
	Claim string
}

var (
	soon    = worker.Backoff(func(int) time.Duration { return 100 * time.Millisecond })
	once    = worker.MaxAttempts(1) // so that a fault which spends an attempt kills the job
	patient = worker.MaxAttempts(1000)
	long    = worker.Queue("long {jobs}")

	plainJob   = worker.Define[args]("plain", once)
	limitedJob = worker.Define[args]("limited", once, worker.LimitPer(limit, "key"))
	ratedJob   = worker.Define[args]("rated", once, worker.RatePer(rate, ratePeriod, "key"))
	uniqueJob  = worker.Define[args]("unique", once, worker.Unique(worker.UntilEnded, "key"))
	tickJob    = worker.Define[args]("tick", once)
	childJob   = worker.Define[args]("child", once)
	finaliser  = worker.Define[worker.Ended[args]]("finaliser", once)
	fanOutJob  = worker.Define[args]("fan-out", once, long, worker.Finally(finaliser))
	loopJob    = worker.Define[args]("loop", worker.MaxAttempts(2), soon, long) // it lives only if progress resets the count
	importJob  = worker.Define[args]("import", patient, soon, long)
	exportJob  = worker.Define[args]("export", patient, soon, long)

	everySecond = recurring.Task{Key: "tick", Kind: "tick", Args: args{}, Schedule: "@every 1s", Missed: recurring.RunAll, MaxMissed: 1000}

	errPlanned = errors.New("injected: the unit failed")
)

type handlers struct {
	journal *journal
	bucket  checkpoint.Bucket
}

func (h handlers) addTo(w *worker.Worker) {
	for kind, lasting := range map[*worker.Kind[args]]time.Duration{
		plainJob: 0, tickJob: 0, ratedJob: 0, limitedJob: 100 * time.Millisecond, uniqueJob: 300 * time.Millisecond,
	} {
		kind.Handle(w, h.recorded(func(context.Context, *chaosJob) error { time.Sleep(lasting); return nil }))
	}
	childJob.Handle(w, h.recorded(func(_ context.Context, job *chaosJob) error { return worker.SetResult(job, job.Args.Key) }))
	finaliser.Handle(w, func(_ context.Context, job *worker.Job[worker.Ended[args]]) error {
		return h.record(job.RawJob, job.Args.ID, func() error { return nil })
	})
	fanOutJob.Handle(w, h.recorded(h.fanOut))
	loopJob.Handle(w, h.recorded(h.loop))
	importJob.Handle(w, h.recorded(h.importRows))
	exportJob.Handle(w, h.recorded(h.export))
}

func (h handlers) recorded(handle func(context.Context, *chaosJob) error) func(context.Context, *chaosJob) error {
	return func(ctx context.Context, job *chaosJob) error {
		key := job.Args.Key
		if tick, ok := recurring.TickOf(job); ok {
			key = fmt.Sprint(tick.Time.Unix())
		}
		return h.record(job.RawJob, key, func() error { return handle(ctx, job) })
	}
}

func (h handlers) record(job *worker.RawJob, key string, handle func() error) error {
	e := event{What: began, Job: job.ID, Claim: bridge.Run(job).Claim, Kind: job.Kind, Key: key}
	h.journal.add(e)
	err := handle()
	if e.What = returned; err != nil {
		e.Detail = err.Error()
	}
	h.journal.add(e)
	return err
}

func (h handlers) unit(job *chaosJob, n int) {
	time.Sleep(unitTime)
	h.journal.add(event{What: unitDone, Job: job.ID, Claim: bridge.Run(job).Claim, Unit: n})
}

func numbers(n int) (list []int) {
	for i := range n {
		list = append(list, i+1)
	}
	return list
}

func add(sum *int, n int) { *sum += n }

func finish(job *chaosJob, sum int, err error) error {
	if err != nil {
		return err
	}
	return worker.SetResult(job, answer{sum, bridge.Run(job).Claim})
}

func (h handlers) loop(ctx context.Context, job *chaosJob) error {
	advanced := false
	sum, _, err := iteration.Fold(ctx, job, "units", iteration.Slice(numbers(units)), func(_ context.Context, n int) (int, error) {
		if advanced && n == errorStep {
			return 0, errPlanned
		} else if advanced && n%errorStep == 0 {
			panic(errPlanned)
		}
		advanced = true
		h.unit(job, n)
		return n, nil
	}, add)
	return finish(job, sum, err)
}

type row struct {
	N    int    `csv:"n"`
	Note string `csv:"note"`
}

func judge(n int) error {
	if n%rejectStep == 0 {
		return iteration.Reject(fmt.Errorf("row %d is unlucky", n))
	}
	return nil
}

func (h handlers) importRows(ctx context.Context, job *chaosJob) error {
	sum, _, err := iteration.Fold(ctx, job, "units", iteration.CSV[row](h.bucket, "import.csv"), func(_ context.Context, r row) (int, error) {
		h.unit(job, r.N)
		return r.N, judge(r.N)
	}, add)
	return finish(job, sum, err)
}

func exportName(id string) string { return "exports/" + id + ".gz" }

func exportLine(id string, n int) string { return fmt.Sprintf("%s,%d\n", id, n) }

func (h handlers) export(ctx context.Context, job *chaosJob) error {
	to := iteration.Destination{Bucket: h.bucket, Name: exportName(job.ID), SpillEvery: spillEvery}
	_, err := iteration.Export(ctx, job, "units", iteration.Slice(numbers(units)), to, func(_ context.Context, n int, out *iteration.Output[[]byte]) error {
		h.unit(job, n)
		if err := out.Write([]byte(exportLine(job.ID, n))); err != nil {
			return err
		}
		return judge(n)
	})
	return finish(job, 0, err)
}

func childKey(parent string, n int) string { return fmt.Sprint(parent, "/", n) }

func (h handlers) fanOut(ctx context.Context, job *chaosJob) error {
	joined, err := iteration.FanOut(ctx, job, "children", iteration.Slice(numbers(children)), func(_ context.Context, n int) (worker.Child, error) {
		time.Sleep(3 * unitTime) // so that the children start over several commits
		return childJob.Child(args{childKey(job.ID, n)}), nil
	})
	if err == nil && joined != (progress.Joined{Started: children, Completed: children}) {
		err = fmt.Errorf("joined %+v", joined)
	}
	return finish(job, 0, err)
}

func bucketIn(dir string) checkpoint.Bucket { return checkpoint.Dir(filepath.Join(dir, "bucket")) }

func writeImportFile(ctx context.Context, dir string) error {
	text := "n,note\r\n"
	for _, n := range numbers(units) {
		text += fmt.Sprintf("%d,\"two\r\nlines\"\r\n", n)
	}
	_, err := bucketIn(dir).Write(ctx, "import.csv", strings.NewReader(text), checkpoint.WriteOptions{})
	return err
}
