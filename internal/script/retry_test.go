package script_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/script"
)

var errAway = errors.New("connection refused")

func TestRetryPausesLongerAsAnOutageLasts(t *testing.T) {
	hourAgo := func() time.Time { return time.Now().Add(-time.Hour) }
	for _, c := range []struct {
		retry       script.Retry
		first, last time.Duration
	}{
		{script.Retry{}, 2 * time.Millisecond, 500 * time.Millisecond},
		{script.Retry{MaxPause: 20 * time.Millisecond}, 2 * time.Millisecond, 20 * time.Millisecond},
		{script.Retry{FailingSince: hourAgo}, 500 * time.Millisecond, 500 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var calls []time.Time
			err := c.retry.Do(t.Context(), func() error {
				calls = append(calls, time.Now())
				if len(calls) < 50 {
					return errAway
				}
				return nil
			})
			if first, last := calls[1].Sub(calls[0]), calls[49].Sub(calls[48]); err != nil || first != c.first || last != c.last {
				t.Errorf("paused from %v to %v, want %v to %v; the error is %v", first, last, c.first, c.last, err)
			}
		})
	}
}

func TestRetryEndsWithItsPatienceItsCallerOrItsContext(t *testing.T) {
	for _, c := range []struct {
		retry script.Retry
		after time.Duration
		want  error
	}{
		{script.Retry{Patience: time.Minute}, time.Minute, errAway},
		{script.Retry{GiveUp: func() bool { return true }}, 0, errAway},
		{script.Retry{}, time.Hour, context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			began := time.Now()
			err := c.retry.Do(ctx, func() error { return errAway })
			if took := time.Since(began).Truncate(time.Second); !errors.Is(err, c.want) || took != c.after {
				t.Errorf("ended after %v with %v, want %v with %v", took, err, c.after, c.want)
			}
		})
	}
}
