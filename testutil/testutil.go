// Package testutil tests jobs, with the real engine and scripts on an embedded Redis.
//
// Nothing runs in the background and nothing sleeps. [Env.Drain] runs the jobs that are ready, one at a
// time, and a test says where one of them is interrupted or crashes.
package testutil

import (
	"log/slog"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// An Env is a client and a worker for one test. Its methods fail the test on an error.
type Env struct {
	Client *worker.Client
	Worker *worker.Worker // give it handlers and services; Drain runs it

	t        testing.TB
	embedded *miniredis.Miniredis
	services services
	armed    *plan // that of a round of EveryBoundary or EveryCrash
}

type settings struct {
	redis  redis.UniversalClient
	config worker.Config
	client []worker.ClientOption
}

// An Option configures [New].
type Option func(*settings)

// WithRedis uses a server of the test's own instead of the embedded one. It should be empty.
func WithRedis(rdb redis.UniversalClient) Option { return func(s *settings) { s.redis = rdb } }

// WithConfig configures the worker, for example with its middleware or queues, and its client.
func WithConfig(config worker.Config, options ...worker.ClientOption) Option {
	return func(s *settings) { s.config, s.client = config, options }
}

// New returns an Env that is cleaned up with the test.
func New(t testing.TB, options ...Option) *Env {
	t.Helper()
	var s settings
	for _, option := range options {
		option(&s)
	}
	e := &Env{t: t}
	if s.redis == nil {
		e.embedded = miniredis.RunT(t)
		s.redis = redis.NewClient(&redis.Options{Addr: e.embedded.Addr()})
		t.Cleanup(func() { e.check(s.redis.Close()) })
	}
	if s.config.Logger == nil {
		s.config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	var err error
	e.Client, err = worker.NewClient(s.redis, s.client...)
	e.check(err)
	e.Worker = worker.New(e.Client, s.config)
	return e
}

func (e *Env) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// Status reads a job.
func (e *Env) Status(id string) *worker.Status {
	e.t.Helper()
	status, err := e.Client.Status(e.t.Context(), id)
	e.check(err)
	return status
}

// Progress reads what a job has committed.
func (e *Env) Progress(id string) *progress.Report {
	e.t.Helper()
	report, err := progress.Read(e.t.Context(), e.Client, id)
	e.check(err)
	return report
}

// RowErrors reads all of a step's row errors.
func (e *Env) RowErrors(id, step string) (all []progress.RowError) {
	e.t.Helper()
	for {
		page, err := progress.Errors(e.t.Context(), e.Client, id, step, len(all), progress.MaxPage)
		e.check(err)
		all = append(all, page...)
		if len(page) < progress.MaxPage {
			return all
		}
	}
}

// Expect fails the test unless a job is in a state, with so many rows done and failed.
func (e *Env) Expect(id string, state worker.State, done, failed int64) {
	e.t.Helper()
	if r := e.Progress(id); r.State != state || r.Done != done || r.Failed != failed {
		e.t.Fatalf("job %s is %s with %d done and %d failed, want %s with %d and %d (last error: %q)",
			id, r.State, r.Done, r.Failed, state, done, failed, e.Status(id).Error)
	}
}
