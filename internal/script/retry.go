package script

import (
	"cmp"
	"context"
	"time"
)

const (
	shortestPause = 2 * time.Millisecond
	longestPause  = 500 * time.Millisecond
)

// A Retry calls Redis until it answers, with pauses that are short after a blip and longer in an outage.
// The zero value tries until its context ends.
type Retry struct {
	Patience time.Duration   // how long to keep trying
	GiveUp   func() bool     // is asked after each pause
	MaxPause time.Duration   // for a caller that must try more often than twice a second
	Wake     <-chan struct{} // cuts a pause short

	// FailingSince is for a caller that knows of failures before this call's, which lengthen the pauses.
	FailingSince func() time.Time
}

// Do returns nil once call does. Otherwise it returns the error of ctx, or the last of call if it gave up.
func (r *Retry) Do(ctx context.Context, call func() error) error {
	var firstFailure time.Time
	for ctx.Err() == nil {
		err := call()
		if err == nil {
			return nil
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if r.Patience > 0 && time.Since(firstFailure) > r.Patience {
			return err
		}
		select {
		case <-time.After(r.pause(firstFailure)):
		case <-r.Wake:
		case <-ctx.Done():
		}
		if r.GiveUp != nil && r.GiveUp() {
			return err
		}
	}
	return ctx.Err()
}

func (r *Retry) pause(failingSince time.Time) time.Duration {
	if r.FailingSince != nil {
		failingSince = cmp.Or(r.FailingSince(), failingSince)
	}
	pause := max(time.Since(failingSince)/4, shortestPause)
	return min(pause, cmp.Or(r.MaxPause, longestPause), longestPause)
}
