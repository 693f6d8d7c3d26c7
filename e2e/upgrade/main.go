// Upgrade is an application that its tests build against the checkout and against each release, to roll
// from one to the other in the middle of its jobs.
//
// It uses only what the manual of the oldest release shows. A file that needs more has the build
// constraint !released, and adds to [cases] and [handlers] when it is initialised.
//
//	upgrade [flags] work          run a worker until SIGTERM
//	upgrade [flags] enqueue CASE… print an [enqueued] for each
//	upgrade [flags] read ID       print the job's [summary]
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

const workerReady = "the worker is starting"

// An app is one process's settings and connections.
type app struct {
	client *worker.Client
	dir    string // the bucket, and the database
	queues string
	lease  time.Duration
	holdAt int64 // the unit of each long loop that lasts until the worker is told to stop
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "upgrade:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	a := &app{}
	url := flag.String("redis", "", "the URL of Redis")
	partitions := flag.Int("partitions", 1, "how many partitions there are")
	flag.StringVar(&a.dir, "dir", "", "the folder for files")
	flag.StringVar(&a.queues, "queues", worker.DefaultQueue, "the queues to serve, with commas between them")
	flag.DurationVar(&a.lease, "lease", time.Minute, "the worker's lease")
	flag.Int64Var(&a.holdAt, "hold", 0, "the unit at which long loops wait for a signal")
	flag.Parse()

	ctx := signals.Watch(context.Background())
	a.client, err = worker.Connect(ctx, *url, worker.Partitions(*partitions))
	if err != nil {
		return err
	}
	defer a.client.Close()
	switch flag.Arg(0) {
	case "work":
		return a.work(ctx)
	case "enqueue":
		return a.enqueue(ctx, flag.Args()[1:])
	case "read":
		return a.read(ctx, flag.Arg(1))
	}
	return errors.New("the commands are work, enqueue and read")
}

// handlers give a worker its kinds.
var handlers = []func(*app, *worker.Worker){(*app).handleLoops, (*app).handleFamily}

func (a *app) work(ctx context.Context) error {
	queues := map[string]int{}
	for queue := range strings.SplitSeq(a.queues, ",") {
		queues[queue] = 1
	}
	w := worker.New(a.client, worker.Config{Queues: queues, Lease: a.lease, Grace: time.Minute})
	for _, handle := range handlers {
		handle(a, w)
	}
	fmt.Println(workerReady)
	return w.Run(ctx)
}

// An enqueued is the answer to one enqueue.
type enqueued struct {
	ID        string
	Duplicate bool
}

func (a *app) enqueue(ctx context.Context, names []string) error {
	answers := map[string]enqueued{}
	for _, name := range names {
		id, err := cases[name](ctx, a.client)
		_, duplicate := errors.AsType[*worker.DuplicateError](err)
		if err != nil && !duplicate {
			return fmt.Errorf("%s: %w", name, err)
		}
		answers[name] = enqueued{id, duplicate}
	}
	return json.NewEncoder(os.Stdout).Encode(answers)
}

// A summary is what a release reads of a job that has one loop.
type summary struct {
	State        worker.State
	Errors       int
	Result       string
	Done, Failed int64
	RowErrors    []string
}

func (a *app) read(ctx context.Context, id string) error {
	status, err := a.client.Status(ctx, id)
	if err != nil {
		return err
	}
	report, err := progress.Read(ctx, a.client, id)
	if err != nil {
		return err
	}
	step := report.Current()
	rowErrors, err := progress.Errors(ctx, a.client, id, step.Name, 0, progress.MaxPage)
	if err != nil {
		return err
	}
	s := summary{State: status.State, Errors: status.Errors, Result: string(status.Result), Done: step.Done, Failed: step.Failed}
	for _, e := range rowErrors {
		s.RowErrors = append(s.RowErrors, fmt.Sprintf("%d:%s:%s", e.Row, e.Column, e.Code))
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}
