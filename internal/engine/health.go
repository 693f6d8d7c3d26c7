package engine

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/script"
)

// Healthy implements worker.Worker.Healthy.
func (e *Engine) Healthy() error {
	in := e.current.Load()
	switch {
	case in == nil:
		return errors.New("the worker is not running")
	case in.stopping.Load():
		return errors.New("the worker is shutting down")
	}
	for _, s := range in.sessions {
		if err := s.healthy(); err != nil {
			return err
		}
	}
	for _, service := range e.Services {
		if service.Healthy == nil {
			continue
		}
		if err := service.Healthy(); err != nil {
			return err
		}
	}
	return nil
}

// Alive implements worker.Worker.Alive.
func (e *Engine) Alive() error {
	in := e.current.Load()
	if in == nil {
		return nil
	}
	stuck := 0
	for _, c := range in.claims() {
		if c.stuck.Load() {
			stuck++
		}
	}
	if stuck >= in.config.Concurrency {
		return errors.New("every slot of the worker is held by a stuck job")
	}
	return nil
}

func (s *session) healthy() error {
	s.mu.Lock()
	beatErr, renewed := s.beatErr, s.renewed
	s.mu.Unlock()
	switch {
	case beatErr != nil:
		return fmt.Errorf("the worker's heartbeat is failing: %w", beatErr)
	case s.instance.since(renewed) > s.instance.config.Lease/2:
		return errors.New("the worker has not heard from Redis")
	}
	return errors.Join(s.exchangeFailures.lasting(), s.maintenanceFailures.lasting())
}

// failures follows a series of failures of something that a session does again and again.
type failures struct {
	what    string
	session *session

	mu                  sync.Mutex
	err                 error // the latest, or nil once the series has ended
	first, last, logged time.Time
}

// note takes the result of one try. It logs a series that lasts or that a script caused, once a minute.
func (f *failures) note(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil && err == nil {
		return
	}
	in := f.session.instance
	now, beat := in.clock.Now(), in.config.beat()
	if err == nil {
		// Redis answers the retry of a failed script as a repeat, without running it. So that success
		// does not end the series: only a while without failures does.
		if !script.IsFailure(f.err) || now.Sub(f.last) > 3*beat {
			f.err = nil
		}
		return
	}
	if f.err == nil {
		f.first = now
	}
	f.err = err
	f.last = now
	serious := script.IsFailure(err) || now.Sub(f.first) > beat
	loggedLately := !f.logged.Before(f.first) && now.Sub(f.logged) <= time.Minute
	if serious && !loggedLately {
		f.logged = now
		f.session.log.Error(f.what+" are failing; retrying", "partition", f.session.partition.Index, "error", err)
	}
}

// since returns when the latest series began.
func (f *failures) since() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.first
}

func (f *failures) ongoing() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err != nil
}

// lasting returns the last error once failures have gone on for longer than a heartbeat.
func (f *failures) lasting() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || f.last.Sub(f.first) < f.session.instance.config.beat() {
		return nil
	}
	return fmt.Errorf("the worker's %s are failing: %w", f.what, f.err)
}
