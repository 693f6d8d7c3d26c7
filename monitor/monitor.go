package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/worker"
)

const (
	// maxSubjects bounds the alerts that one rule has firing. One more counts the rest.
	maxSubjects = 20
	// spareTurn is how much longer than its interval a process keeps the turn, for checking and notifying.
	spareTurn = 30 * time.Second
)

// An Alert is something that broke a rule. A notifier gets it when it fires, and again with Resolved set.
type Alert struct {
	ID       string    `json:"id"` // the same on recovery, and if a notification is sent again
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"` // such as "queue imports"
	Message  string    `json:"message"`
	Job      string    `json:"job,omitzero"` // if it is about one
	Fired    time.Time `json:"fired"`
	Resolved time.Time `json:"resolved,omitzero"`
}

// String is the alert in a line.
func (a Alert) String() string {
	if a.Resolved.IsZero() {
		return fmt.Sprintf("%s: %s", a.Rule, a.Message)
	}
	return fmt.Sprintf("%s: %s has recovered, after %v", a.Rule, a.Subject, brief(a.Resolved.Sub(a.Fired)))
}

// A Monitor checks rules and tells notifiers. Add it to a worker, or call [Monitor.Watch]. Of all the
// processes that run a monitor of one name, one acts at a time.
type Monitor struct {
	// Name sets apart monitors with different rules or notifiers. The default is "default".
	Name string
	// Rules default to [DefaultRules].
	Rules []Rule
	// Notifiers default to the log. Each that fails is tried again at every check, in order, for a day.
	Notifiers []Notifier
	// Every is the time between checks. The default is 15 s.
	Every time.Duration
	// Logger defaults to the worker's, or slog.Default.
	Logger *slog.Logger
}

// Run implements worker.Service.
func (m Monitor) Run(ctx context.Context, w *worker.Worker) error {
	m.Logger = cmp.Or(m.Logger, w.Logger())
	return m.Watch(ctx, w.Client())
}

// Watch checks the fleet until ctx ends. It needs no worker, and returns an error only for an invalid Monitor.
func (m Monitor) Watch(ctx context.Context, client *worker.Client) error {
	w, err := m.newWatcher(client)
	if err != nil {
		return fmt.Errorf("monitor: %w", err)
	}
	defer func() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
		defer cancel()
		_ = alerts.In(bridge.Store(client).Keyspace).EndTurn(leaving, w.Name, w.token) // or else it lapses
	}()
	for tick := time.Tick(w.Every); ctx.Err() == nil; {
		if err := w.round(ctx); err != nil && ctx.Err() == nil {
			w.Logger.Error("could not check the alert rules", "monitor", w.Name, "error", err)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
	return nil
}

type watcher struct {
	Monitor
	client *worker.Client
	token  string
	outage outage
}

func (m Monitor) newWatcher(client *worker.Client) (*watcher, error) {
	m.Name, m.Every, m.Logger = cmp.Or(m.Name, "default"), cmp.Or(m.Every, 15*time.Second), cmp.Or(m.Logger, slog.Default())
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
	return &watcher{Monitor: m, client: client, token: script.NewToken()}, errors.Join(errs...)
}

// round stores what has changed before it tells anyone, so that a change is found once, and is still told
// if this process dies.
func (w *watcher) round(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, spareTurn)
	defer cancel()
	fleet := bridge.Store(w.client)
	ours, err := alerts.In(fleet.Keyspace).TakeTurn(ctx, w.Name, w.token, w.Every+spareTurn)
	var state alerts.MonitorState
	if ours {
		state, ours, err = w.check(ctx)
	}
	w.watchRedis(ctx, ours, err)
	if ours && w.notify(ctx, state.Unsent, state.Checked.Time()) {
		// Save even if ctx has ended, or the next process would send the same notifications again.
		saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_, err = alerts.In(fleet.Keyspace).Save(saving, state, w.token, nil)
	}
	return err
}

func (w *watcher) check(ctx context.Context) (state alerts.MonitorState, saved bool, err error) {
	fleet := bridge.Store(w.client)
	states, err := alerts.In(fleet.Keyspace).Monitors(ctx)
	if err != nil {
		return state, false, err
	}
	if i := slices.IndexFunc(states, func(s alerts.MonitorState) bool { return s.Name == w.Name }); i >= 0 {
		state = states[i]
	}
	s, err := newSurvey(ctx, w.client, state.Firing)
	if err != nil {
		return state, false, err
	}
	var firing []alerts.Alert
	for _, rule := range w.Rules {
		breaches, err := conditions[rule.When].check(s, rule)
		if err != nil {
			return state, false, err
		}
		firing = append(firing, alertsFor(rule, breaches, state.Firing, s.now)...)
	}
	events := changes(state.Firing, firing, s.now)
	unsent := make([][]alerts.Alert, len(w.Notifiers))
	copy(unsent, state.Unsent)
	for i := range unsent {
		unsent[i] = append(unsent[i], events...)
	}
	state = alerts.MonitorState{Name: w.Name, Checked: job.MillisAt(s.now), Firing: firing, Unsent: unsent}
	saved, err = alerts.In(fleet.Keyspace).Save(ctx, state, w.token, events)
	return state, saved, err
}

// alertsFor turns a rule's breaches into alerts. One that was already firing keeps its alert, and
// comes first, so that new ones cannot push it past maxSubjects.
func alertsFor(rule Rule, breaches []breach, before []alerts.Alert, now time.Time) (list []alerts.Alert) {
	known := map[string]alerts.Alert{}
	for _, alert := range before {
		if alert.Rule == rule.Name {
			known[alert.Subject] = alert
		}
	}
	slices.SortFunc(breaches, func(a, b breach) int {
		return cmp.Or(strings.Compare(known[b.subject].ID, known[a.subject].ID), strings.Compare(a.subject, b.subject))
	})
	breaches = slices.CompactFunc(breaches, func(a, b breach) bool { return a.subject == b.subject })
	if rest := len(breaches) - maxSubjects; rest > 0 {
		breaches = append(breaches[:maxSubjects], breach{subject: "the rest", message: fmt.Sprintf("and %d more", rest)})
	}
	for _, b := range breaches {
		alert, ok := known[b.subject]
		if !ok {
			alert = alerts.Alert{ID: script.NewToken(), Rule: rule.Name, Subject: b.subject, Job: b.job, Fired: now}
		}
		alert.Message = b.message
		list = append(list, alert)
	}
	return list
}

func changes(before, after []alerts.Alert, now time.Time) (events []alerts.Alert) {
	among := func(list []alerts.Alert, a alerts.Alert) bool {
		return slices.ContainsFunc(list, func(b alerts.Alert) bool { return a.ID == b.ID })
	}
	for _, alert := range before {
		if !among(after, alert) {
			alert.Resolved = now
			events = append(events, alert)
		}
	}
	for _, alert := range after {
		if !among(before, alert) {
			events = append(events, alert)
		}
	}
	return events
}
