package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// Handle makes w run jobs of this kind with handle. Call it before [Worker.Run].
func (k *Kind[A]) Handle(w *Worker, handle func(ctx context.Context, job *Job[A]) error) {
	e := bridge.Engine(w)
	if e.Running() {
		panic("worker: Handle was called while the worker was running")
	}
	if handle == nil {
		e.Mistakes = append(e.Mistakes, fmt.Errorf("the handler of kind %q is nil", k.Name()))
	}
	if e.Handlers[k.Name()] != nil {
		e.Mistakes = append(e.Mistakes, fmt.Errorf("kind %q has two handlers", k.Name()))
	}
	for _, other := range e.Handlers {
		if group := k.data.Group; group != "" && other.Kind.Group == group && other.Kind.Limit != k.data.Limit {
			e.Mistakes = append(e.Mistakes, fmt.Errorf("kinds %q and %q share LimitGroup %q: give them the same limit", other.Kind.Kind, k.Name(), group))
		}
	}

	handler := k.decoding(handle)
	for _, wrap := range slices.Backward(w.middleware) {
		if wrap != nil { // Run reports a nil one
			handler = wrap(handler)
		}
	}
	e.Handlers[k.Name()] = &engine.Handler{
		Kind: &k.data, Policy: k.policy, Versions: k.kinds, Upgrade: k.upgraded,
		Check: func(args string) error { return k.decode(args, new(A)) },
		Call:  func(ctx context.Context, r *run.Run) error { return handler(ctx, newRawJob[A](w.client, r)) },
	}
}

// newRawJob also makes room for the Job that the handler will get, so that both take one allocation.
func newRawJob[A any](client *Client, r *run.Run) *RawJob {
	both := new(struct {
		raw   RawJob
		typed Job[A]
	})
	both.raw = RawJob{
		runLink: bridge.To(r), client: client, spare: &both.typed,
		ID: r.Job.ID, Kind: r.Job.Kind, Queue: r.Job.Queue, Tenant: r.Job.Tenant,
		Attempt: r.Job.Attempts + 1, Resumed: r.Job.Progressed,
	}
	return &both.raw
}

// decoding returns the innermost Handler, which gives a job its arguments.
func (k *Kind[A]) decoding(handle func(context.Context, *Job[A]) error) Handler {
	return func(ctx context.Context, raw *RawJob) error {
		job, ok := raw.spare.(*Job[A])
		if !ok || job.RawJob != nil { // a middleware is calling its handler again
			job = new(Job[A])
		}
		job.RawJob = raw
		stored := &bridge.Run(raw).Job
		// A failure here is retried like any other: a worker that can read the arguments may be on its way.
		args, err := k.upgraded(stored.Args(), stored.Version)
		if err != nil {
			return fmt.Errorf("decoding the arguments: %w", err)
		}
		if err := k.decode(args, &job.Args); err != nil {
			if k.judgesFirst(stored) {
				return Permanent(err)
			}
			return err
		}
		return handle(ctx, job)
	}
}

// judgesFirst reports whether a job was typed in for this very type, and has yet to pass the type's own checks.
// What those refuse is then a person's mistake, which no deploy is on its way to mend.
func (d *definition) judgesFirst(stored *job.Record) bool {
	sameVersion := max(stored.Version, 1) == max(d.data.Version, 1)
	return stored.Outside && !stored.Progressed && sameVersion && d.data.CheckJSON([]byte(stored.Args())) == nil
}
