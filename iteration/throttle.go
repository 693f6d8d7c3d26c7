package iteration

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/run"
)

// holdBack waits for the loop's rate, and suspends the job if its throttle says so.
func (l *loop[T, C, R]) holdBack(ctx context.Context) error {
	if l.limiter != nil {
		if wait := l.limiter.Reserve().Delay(); wait > 0 {
			l.run.ExpectLull(wait)
			select {
			case <-time.After(wait):
			case <-l.run.Stop.Asked().Done():
			case <-ctx.Done():
			}
		}
		if err := l.run.Check(ctx); err != nil {
			return err
		}
	}
	if l.throttled == nil || time.Since(l.askedAt) < run.CommitInterval {
		return nil
	}
	busy, err := l.throttled(ctx)
	l.askedAt = time.Now()
	if err != nil {
		return fmt.Errorf("asking the throttle: %w", run.Safe(err))
	}
	if busy {
		return l.run.Stop.Suspend(&run.Interruption{Reason: run.Throttle, Delay: l.backoff})
	}
	return nil
}
