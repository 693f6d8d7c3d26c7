package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
)

// A Worker runs jobs. Give it handlers and services, then call [Worker.Run].
type Worker struct {
	kindsHandle
	client   *Client
	config   Config
	handlers map[string]*handler
	services []Service
	mistakes []error // in setting it up, for Run to return

	running sync.Mutex
	shift   atomic.Pointer[shift]
}

type kindsHandle = run.Kinds

type handler struct {
	*definition
	call  Handler
	check func(args string) error
}

// A Service is something that runs in the background of every worker, such as recurring tasks. If it
// has a method Healthy() error, [Worker.Healthy] asks that too.
type Service interface {
	// Run works until ctx ends, which it does when the worker starts to shut down. An error before
	// that shuts the worker down, and [Worker.Run] returns it.
	Run(ctx context.Context, w *Worker) error
}

// New returns a worker. Mistakes in the config are reported by [Worker.Run].
func New(client *Client, config Config) *Worker {
	w := &Worker{client: client, config: config.withDefaults(), handlers: map[string]*handler{}}
	w.kindsHandle = run.NewKinds(run.KnownKinds{Check: w.checkArgs, Upgrade: w.upgradeArgs})
	if client == nil {
		w.mistakes = append(w.mistakes, errors.New("the client is nil"))
	}
	w.mistakes = append(w.mistakes, w.config.check())
	return w
}

// Handle makes w run jobs of this kind with handle. Call it before [Worker.Run].
func (k *Kind[A]) Handle(w *Worker, handle func(ctx context.Context, job *Job[A]) error) {
	if w.shift.Load() != nil {
		panic("worker: Handle was called while the worker was running")
	}
	if handle == nil {
		w.mistakes = append(w.mistakes, fmt.Errorf("the handler of kind %q is nil", k.Name()))
	}
	if w.handlers[k.Name()] != nil {
		w.mistakes = append(w.mistakes, fmt.Errorf("kind %q has two handlers", k.Name()))
	}
	for _, other := range w.handlers {
		if group := k.data.Group; group != "" && other.data.Group == group && other.data.Limit != k.data.Limit {
			w.mistakes = append(w.mistakes, fmt.Errorf("kinds %q and %q share LimitGroup %q: give them the same limit", other.data.Kind, k.Name(), group))
		}
	}
	h := &handler{definition: k.definition}
	h.check = func(args string) error { return k.decode(args, new(A)) }
	h.call = func(ctx context.Context, raw *RawJob) error {
		job := &Job[A]{RawJob: raw}
		// This is retried like any error: a worker that can read them may be on its way.
		stored := &run.Of(raw).Record
		args, err := k.upgraded(stored.Args(), stored.Version)
		if err != nil {
			return fmt.Errorf("decoding the arguments: %w", err)
		}
		if err := k.decode(args, &job.Args); err != nil {
			return err
		}
		return handle(ctx, job)
	}
	for _, wrap := range slices.Backward(w.config.Middleware) {
		if wrap != nil { // Run reports a nil one
			h.call = wrap(h.call)
		}
	}
	w.handlers[k.Name()] = h
}

// Add makes w run services beside its jobs. Call it before [Worker.Run].
func (w *Worker) Add(services ...Service) {
	if w.shift.Load() != nil {
		panic("worker: Add was called while the worker was running")
	}
	w.services = append(w.services, services...)
}

// Client returns the worker's client.
func (w *Worker) Client() *Client { return w.client }

// Logger returns the worker's logger.
func (w *Worker) Logger() *slog.Logger { return w.config.Logger }

func (w *Worker) checkArgs(kind string, args []byte) (version int, err error) {
	h := w.handlers[kind]
	if h == nil {
		return 0, nil
	}
	if err = h.data.CheckJSON(args); err == nil {
		err = h.check(string(args))
	}
	return max(h.data.Version, 1), err
}

func (w *Worker) upgradeArgs(kind *job.Kind, args []byte) (_ *job.Kind, _ []byte, err error) {
	h := w.handlers[kind.Kind]
	if h == nil || h.data.Version <= kind.Version {
		return kind, args, nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = run.Panicked(value)
		}
	}()
	upgraded, err := h.upgraded(string(args), kind.Version)
	return &h.data, []byte(upgraded), err
}

// Run runs jobs until ctx ends, then hands them back and returns within [Config.Grace]. The end of ctx
// does not cancel handlers: each stops at its next boundary. Pass it signals.Watch(ctx) to stop on SIGTERM.
//
// Run returns an error if it cannot start. After that it outlasts any outage of Redis.
func (w *Worker) Run(ctx context.Context) error {
	if !w.running.TryLock() {
		return errors.New("worker: Run was called while the worker was running")
	}
	defer w.running.Unlock()
	err := errors.Join(w.mistakes...)
	if err == nil && len(w.handlers) == 0 && len(w.services) == 0 {
		err = errors.New("it has no handlers")
	}
	if err == nil {
		s := newShift(ctx, w)
		w.shift.Store(s)
		defer w.shift.Store(nil)
		err = s.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("worker: %w", err)
	}
	return nil
}

func (w *Worker) kinds() []*job.Kind {
	var kinds []*job.Kind
	for _, name := range slices.Sorted(maps.Keys(w.handlers)) {
		kinds = append(kinds, w.handlers[name].kinds()...)
	}
	return kinds
}

// versions returns those of the kinds that are past their first.
func (w *Worker) versions() map[string]int {
	versions := map[string]int{}
	for name, h := range w.handlers {
		if h.data.Version > 1 {
			versions[name] = h.data.Version
		}
	}
	return versions
}

func (w *Worker) queues() map[string]int {
	if len(w.config.Queues) > 0 {
		return w.config.Queues
	}
	queues := map[string]int{DefaultQueue: 1}
	for _, h := range w.handlers {
		queues[h.data.Queue] = 1
	}
	return queues
}
