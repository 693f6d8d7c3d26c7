package worker

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/script"
)

// Healthy returns nil while the worker is running, is not shutting down, and holds its lease, and neither
// its exchanges with Redis, its relay nor a [Service] keep failing. It does not call Redis.
func (w *Worker) Healthy() error {
	s := w.shift.Load()
	switch {
	case s == nil:
		return errors.New("the worker is not running")
	case s.stopping.Load():
		return errors.New("the worker is shutting down")
	}
	for _, session := range s.sessions {
		if err := session.health(); err != nil {
			return err
		}
	}
	for _, service := range w.services {
		if checked, ok := service.(interface{ Healthy() error }); ok {
			if err := checked.Healthy(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Alive returns an error if only a restart can help: every slot is held by a handler that ignores its
// context. Redis being away is not such a case.
func (w *Worker) Alive() error {
	s, stuck := w.shift.Load(), 0
	if s != nil {
		s.eachClaim(func(c *claim) {
			if c.stuck.Load() {
				stuck++
			}
		})
	}
	if stuck > 0 && stuck >= w.config.Concurrency {
		return errors.New("every slot of the worker is held by a stuck job")
	}
	return nil
}

func (s *session) health() error {
	s.mu.Lock()
	beatErr, renewed := s.beatErr, s.renewed
	s.mu.Unlock()
	switch {
	case beatErr != nil:
		return fmt.Errorf("the worker's heartbeat is failing: %w", beatErr)
	case time.Since(renewed) > s.config.Lease/2:
		return errors.New("the worker has not heard from Redis")
	}
	return errors.Join(s.exchanging.lasting(), s.relaying.lasting())
}

// A streak follows the failures of something that a session does again and again.
type streak struct {
	what    string
	session *session

	mu                  sync.Mutex
	err                 error
	first, last, logged time.Time
}

// note takes the result of one try, logs it if it matters, and returns since when tries have been failing.
func (f *streak) note(err error) (since time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && err == nil {
		return since
	}
	now, config := time.Now(), &f.session.config
	if err == nil {
		// The call that follows a failed script is answered as its repeat, which says nothing of the next.
		if !script.IsFailure(f.err) || now.Sub(f.last) > 3*config.beat() {
			f.err = nil
		}
		return since
	}
	if f.err == nil {
		f.first = now
	}
	f.err, f.last = err, now
	if (script.IsFailure(err) || now.Sub(f.first) > config.beat()) && (f.logged.Before(f.first) || now.Sub(f.logged) > time.Minute) {
		f.logged = now
		config.Logger.Error(f.what+" are failing; retrying", "partition", f.session.partition.Index, "error", err)
	}
	return f.first
}

// lasting returns the last error once failures have gone on for longer than a heartbeat.
func (f *streak) lasting() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || f.last.Sub(f.first) < f.session.config.beat() {
		return nil
	}
	return fmt.Errorf("the worker's %s are failing: %w", f.what, f.err)
}

func (f *streak) failing() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err != nil
}
