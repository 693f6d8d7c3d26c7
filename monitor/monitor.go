package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/worker"
)

// roundTimeout bounds one check with its notifications.
const roundTimeout = 30 * time.Second

// A Monitor checks rules and tells notifiers. Add it to a worker, or call [Monitor.Watch]. Of all the
// processes that run a monitor of one name, one acts at a time.
type Monitor struct {
	// Name sets apart monitors with different rules or notifiers. The default is "default".
	Name string
	// Rules default to [DefaultRules].
	Rules []Rule
	// Notifiers default to the log. Each that fails is tried again at every check, in order, for a day.
	Notifiers []Notifier
	// Every is the time between checks. The default is 5 s.
	Every time.Duration
	// Logger defaults to the worker's, or slog.Default.
	Logger *slog.Logger
}

// Run implements worker.Service.
func (m Monitor) Run(ctx context.Context, w *worker.Worker) error {
	m.Logger = cmp.Or(m.Logger, w.Logger())
	return m.watch(ctx, w.Client(), false)
}

// Watch checks the fleet until ctx ends. It needs no worker, and returns an error only for an invalid Monitor.
func (m Monitor) Watch(ctx context.Context, client *worker.Client) error {
	return m.watch(ctx, client, true)
}

func (m Monitor) watch(ctx context.Context, client *worker.Client, apart bool) error {
	w, err := m.newWatcher(client)
	if err != nil {
		return fmt.Errorf("monitor: %w", err)
	}
	w.apart = apart
	defer w.signOff(ctx)
	for tick := time.Tick(w.Every); ctx.Err() == nil; {
		if err := w.round(ctx); err != nil && ctx.Err() == nil {
			w.Logger.Error("could not check the alert rules", "monitor", w.Name, "error", err)
		}
		w.rest(ctx, tick)
	}
	return nil
}

// rest waits for the next check. If the machine has slept meanwhile, so may the workers, and they all look dead until
// they have had time to be heard from.
func (w *watcher) rest(ctx context.Context, tick <-chan time.Time) {
	since := time.Now().Round(0) // only the wall clock goes on during a sleep
	await(ctx, tick)
	if time.Since(since)-w.Every > time.Second {
		await(ctx, time.After(alerts.SpareTurn))
	}
}

func await(ctx context.Context, due <-chan time.Time) {
	select {
	case <-due:
	case <-ctx.Done():
	}
}

type watcher struct {
	Monitor
	client *worker.Client
	store  alerts.Store
	token  string
	apart  bool // from any worker
	outage outage
	rounds int
}

func (m Monitor) newWatcher(client *worker.Client) (*watcher, error) {
	m.Name, m.Every, m.Logger = cmp.Or(m.Name, "default"), cmp.Or(m.Every, 5*time.Second), cmp.Or(m.Logger, slog.Default())
	if len(m.Notifiers) == 0 {
		m.Notifiers = []Notifier{Log(m.Logger)}
	}
	m.Rules = slices.Clone(m.Rules)
	if len(m.Rules) == 0 {
		m.Rules = DefaultRules()
	}
	errs := []error{job.CheckName("Name", m.Name)}
	if m.Every < 0 {
		errs = append(errs, errors.New("the time between checks, Every, is negative"))
	}
	for i := range m.Rules {
		rule, err := m.Rules[i].complete()
		if slices.ContainsFunc(m.Rules[:i], func(other Rule) bool { return other.Name == rule.Name }) {
			err = fmt.Errorf("two rules are named %q", rule.Name)
		}
		m.Rules[i], errs = rule, append(errs, err)
	}
	return &watcher{Monitor: m, client: client, store: alerts.In(bridge.Store(client).Keyspace), token: script.NewToken()}, errors.Join(errs...)
}

// round stores what has changed before it tells anyone, so that a change is found once, and is still told
// if this process dies.
func (w *watcher) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	w.rounds++
	ours, err := w.takeTurn(ctx)
	// Just after an outage every worker looks dead, so they get one round to be heard from.
	if !ours || w.outage.unreachable {
		w.watchRedis(ctx, ours, err)
		w.outage.unreachable = err != nil
		return err
	}
	defer w.keepTurn(ctx)()
	state, ours, err := w.check(ctx)
	w.watchRedis(ctx, ours, err)
	if ours && w.notify(ctx, state.Unsent, state.Checked.Time()) {
		// Save even if ctx has ended, or the next process would send the same notifications again.
		saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, err = w.store.Save(saving, state, w.token, nil)
	}
	return err
}

func (w *watcher) takeTurn(ctx context.Context) (ours bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, alerts.SpareTurn)
	defer cancel()
	return w.store.TakeTurn(ctx, w.Name, w.token, w.Every+alerts.SpareTurn)
}

// keepTurn renews the turn until stop is called. Turns are short, so that the death of this process hides little.
func (w *watcher) keepTurn(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for tick := time.Tick(alerts.SpareTurn / 3); ; {
			select {
			case <-tick:
				_, _ = w.takeTurn(ctx) // Save refuses one that has lost it
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); renewing.Wait() }
}

// signOff does its best. Otherwise the turn lapses, and the monitor counts as having died.
func (w *watcher) signOff(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
	defer cancel()
	monitors, _ := w.store.Monitors(ctx)
	if state := w.stateIn(monitors); state.Name != "" {
		state.SignedOff = true
		_, _ = w.store.Save(ctx, state, w.token, nil)
	}
	_ = w.store.EndTurn(ctx, w.Name, w.token)
}

func (w *watcher) stateIn(monitors []alerts.MonitorState) alerts.MonitorState {
	if i := slices.IndexFunc(monitors, func(m alerts.MonitorState) bool { return m.Name == w.Name }); i >= 0 {
		return monitors[i]
	}
	return alerts.MonitorState{}
}
