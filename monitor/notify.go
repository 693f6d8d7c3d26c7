package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
)

const (
	notifyTimeout  = 10 * time.Second
	notifyPatience = 24 * time.Hour
	maxUnsent      = 1000
	// outageChecks is how many checks in a row must fail before that is an alert of its own.
	outageChecks = 4
	// lastResortChecks is when a monitor apart from the workers raises it too, in case the one whose turn it was is lost.
	lastResortChecks = 24
)

// A Notifier tells someone of an alert. If a process dies just after it has, it is told again.
type Notifier interface {
	Notify(ctx context.Context, alert Alert) error
}

// A NotifierFunc is a function that is a [Notifier].
type NotifierFunc func(ctx context.Context, alert Alert) error

// Notify calls f.
func (f NotifierFunc) Notify(ctx context.Context, alert Alert) error { return f(ctx, alert) }

// Log writes a firing as an error, and its end as information.
func Log(logger *slog.Logger) Notifier {
	return NotifierFunc(func(ctx context.Context, alert Alert) error {
		level := slog.LevelInfo
		if alert.Resolved.IsZero() {
			level = slog.LevelError
		}
		logger.Log(ctx, level, "alert", "id", alert.ID, "severity", alert.Level, "text", alert.String())
		return nil
	})
}

// notify sends each notifier its unsent alerts until one fails. It reports whether any list got
// shorter.
func (w *watcher) notify(ctx context.Context, unsent [][]alerts.Alert, now time.Time) bool {
	var shortened atomic.Bool
	var notifiers sync.WaitGroup
	for i := range unsent {
		notifiers.Go(func() {
			for ; len(unsent[i]) > 0; unsent[i] = unsent[i][1:] {
				alert := Alert(unsent[i][0])
				if err := tell(ctx, w.Notifiers[i], alert); err != nil {
					retry := now.Sub(cmp.Or(alert.Resolved, alert.Fired)) < notifyPatience && len(unsent[i]) <= maxUnsent
					w.Logger.Error("could not send an alert", "alert", alert.String(), "notifier", i, "will_retry", retry, "error", err)
					if retry {
						return
					}
				}
				shortened.Store(true)
			}
		})
	}
	notifiers.Wait()
	return shortened.Load()
}

func tell(ctx context.Context, n Notifier, alert Alert) (err error) {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	defer func() {
		if value := recover(); value != nil {
			err = run.Panicked(value)
		}
	}()
	return n.Notify(ctx, alert)
}

// An outage is the one alert that cannot go through Redis. The process that last had the turn raises it.
type outage struct {
	ours        bool
	failed      int
	unreachable bool         // the last round could not even ask for the turn
	alert       alerts.Alert // zero unless it is firing
	unsent      [][]alerts.Alert
	unrecorded  []alerts.Alert // for the history
}

func (w *watcher) watchRedis(ctx context.Context, ours bool, err error) {
	o, now := &w.outage, time.Now()
	var events []alerts.Alert
	if err != nil {
		o.failed++
	} else {
		o.ours, o.failed = ours, 0
	}
	switch firing := o.alert.ID != ""; {
	case firing && err == nil:
		o.alert.Resolved = now
		events = []alerts.Alert{o.alert}
		o.alert = alerts.Alert{}
	case !firing && (o.ours && o.failed == outageChecks || w.apart && o.failed == lastResortChecks):
		o.alert = alerts.Alert{
			ID: script.NewToken(), Rule: "redis", Subject: "Redis", Message: "Redis does not answer, so no rule is being checked",
			Fired: now, Condition: health.Unwatched, Level: string(health.Problem),
		}
		events = []alerts.Alert{o.alert}
	}
	o.unsent = w.queued(o.unsent, events)
	o.unrecorded = append(o.unrecorded, events...)
	w.notify(context.WithoutCancel(ctx), o.unsent, now) // the check may have used up its time
	if err == nil && len(o.unrecorded) > 0 && w.store.Record(ctx, o.unrecorded) == nil {
		o.unrecorded = nil
	}
}

// queued adds events to what each notifier has yet to take.
func (w *watcher) queued(unsent [][]alerts.Alert, events []alerts.Alert) [][]alerts.Alert {
	lists := make([][]alerts.Alert, len(w.Notifiers))
	copy(lists, unsent)
	for i := range lists {
		lists[i] = append(lists[i], events...)
	}
	return lists
}
