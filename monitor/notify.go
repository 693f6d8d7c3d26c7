package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
)

const (
	notifyTimeout  = 10 * time.Second
	notifyPatience = 24 * time.Hour
	maxUnsent      = 1000
	// outageChecks is how many checks in a row must fail before that is an alert of its own.
	outageChecks = 4
)

// A Notifier tells someone of an alert. If a process dies just after it has, it is told again.
type Notifier interface {
	Notify(ctx context.Context, alert Alert) error
}

// A NotifierFunc is a function that is a [Notifier].
type NotifierFunc func(ctx context.Context, alert Alert) error

// Notify calls f.
func (f NotifierFunc) Notify(ctx context.Context, alert Alert) error { return f(ctx, alert) }

// Log writes a firing as an error, and a recovery as information.
func Log(logger *slog.Logger) Notifier {
	return NotifierFunc(func(ctx context.Context, alert Alert) error {
		level := slog.LevelInfo
		if alert.Resolved.IsZero() {
			level = slog.LevelError
		}
		logger.Log(ctx, level, "alert", "id", alert.ID, "text", alert.String())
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
	ours   bool
	failed int
	alert  alerts.Alert
	unsent [][]alerts.Alert
}

func (w *watcher) watchRedis(ctx context.Context, ours bool, err error) {
	o, now := &w.outage, time.Now()
	changed := false
	if err == nil {
		changed, o.alert.Resolved = o.ours && o.failed >= outageChecks, now
		o.ours, o.failed = ours, 0
	} else {
		o.failed++
		if o.ours && o.failed == outageChecks {
			changed = true
			o.alert = alerts.Alert{ID: script.NewToken(), Rule: "redis", Subject: "Redis", Message: "Redis does not answer, so no rule is being checked", Fired: now}
		}
	}
	if o.unsent == nil {
		o.unsent = make([][]alerts.Alert, len(w.Notifiers))
	}
	for i := 0; changed && i < len(o.unsent); i++ {
		o.unsent[i] = append(o.unsent[i], o.alert)
	}
	w.notify(context.WithoutCancel(ctx), o.unsent, now) // the check may have used up its time
}
