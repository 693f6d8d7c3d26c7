// Package supervisor keeps a number of copies of one program running on this machine.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"
)

const (
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 30 * time.Second

	// interruptGap keeps two signals apart, since the system merges those that are pending together.
	interruptGap = 200 * time.Millisecond
)

// MaxProcesses keeps a slip of the keyboard, or a large backlog, from filling the machine with processes.
const MaxProcesses = 1000

// Config describes the processes to run. Every field is required.
type Config struct {
	Command []string

	// Grace is how long a process has between being told to stop and being killed.
	Grace time.Duration

	// Settle is how long a new process must live to count as healthy.
	Settle time.Duration

	// Stdout and Stderr are shared by all processes, so must be safe for concurrent use.
	Stdout, Stderr io.Writer

	Logger *slog.Logger
}

// A Supervisor runs processes. Its methods may be called from any goroutine.
type Supervisor struct {
	Config

	// Requests, which Run takes up when woken.
	wanted     atomic.Int64
	generation atomic.Int64
	hurry      atomic.Bool
	wake       chan struct{}

	// The rest belongs to Run.
	serving  []*process // oldest first
	stopping []*process
	trial    *process // a replacement that has yet to settle
	exited   chan *process
	current  int64 // the generation that Run knows of

	backoff   time.Duration
	nextStart time.Time
}

// New returns a supervisor that will start with n processes.
func New(cfg Config, n int) (*Supervisor, error) {
	if len(cfg.Command) == 0 {
		return nil, errors.New("no command to supervise")
	}
	if _, err := exec.LookPath(cfg.Command[0]); err != nil {
		return nil, fmt.Errorf("cannot run the worker: %w", err)
	}
	if cfg.Grace <= 0 || cfg.Settle < 0 {
		return nil, fmt.Errorf("the grace period (%v) must be above zero, and the time to settle (%v) not below", cfg.Grace, cfg.Settle)
	}
	s := &Supervisor{Config: cfg, wake: make(chan struct{}, 1), exited: make(chan *process)}
	if err := s.Scale(context.Background(), n); err != nil {
		return nil, err
	}
	return s, nil
}

// Scale asks for n processes, and does not wait for them.
func (s *Supervisor) Scale(_ context.Context, n int) error {
	if n < 0 || n > MaxProcesses {
		return fmt.Errorf("cannot run %d workers: one supervisor runs from 0 to %d", n, MaxProcesses)
	}
	s.wanted.Store(int64(n))
	s.nudge()
	return nil
}

// Replace asks for every process to be replaced, one by one. Each old one is
// stopped only once its successor has settled, so a broken build replaces none.
func (s *Supervisor) Replace() {
	s.generation.Add(1)
	s.nudge()
}

// Hurry makes the processes skip their wait for running jobs, once Run's context has ended.
func (s *Supervisor) Hurry() {
	s.hurry.Store(true)
	s.nudge()
}

func (s *Supervisor) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run supervises until ctx ends, and returns once every process has gone.
func (s *Supervisor) Run(ctx context.Context) {
	for ctx.Err() == nil {
		s.await(ctx.Done(), s.reconcile())
	}
	s.abandonTrial()
	for len(s.serving) > 0 {
		s.retire(0)
	}
	for len(s.stopping) > 0 {
		if s.hurry.Swap(false) {
			s.interruptStopping()
		}
		s.await(nil, nil)
	}
}

// interruptStopping makes the stopping processes skip their wait for running jobs, as a second Ctrl-C
// does.
func (s *Supervisor) interruptStopping() {
	for i := range interruptsToHurry {
		if i > 0 {
			time.Sleep(interruptGap)
		}
		for _, p := range s.stopping {
			p.tree.interrupt()
		}
	}
}

func (s *Supervisor) await(done <-chan struct{}, again <-chan time.Time) {
	select {
	case <-done:
	case <-again:
	case p := <-s.exited:
		s.bury(p)
	case <-s.wake:
	}
}

// reconcile moves towards what was asked for, and says when to look again.
func (s *Supervisor) reconcile() <-chan time.Time {
	if g := s.generation.Load(); g != s.current {
		s.Logger.Info("replacing workers", "count", len(s.serving))
		s.current, s.backoff, s.nextStart = g, 0, time.Time{}
		s.abandonTrial()
		for _, p := range s.serving {
			p.outdated = true
		}
	}
	wanted := int(s.wanted.Load())
	for len(s.serving) > wanted {
		// An outdated process goes first, and else the newest, which is the least warm.
		if i := s.firstOutdated(); i >= 0 {
			s.retire(i)
		} else {
			s.retire(len(s.serving) - 1)
		}
	}
	for len(s.serving) < wanted {
		if wait := time.Until(s.nextStart); wait > 0 {
			return time.After(wait)
		}
		if p, err := s.start(); err != nil {
			s.delayStarts("worker did not start", "error", err)
		} else {
			s.serving = append(s.serving, p)
		}
	}
	return s.replaceNext()
}

func (s *Supervisor) replaceNext() <-chan time.Time {
	old := s.firstOutdated()
	switch {
	case old < 0:
		s.abandonTrial()
		return nil
	case s.trial != nil:
	case len(s.stopping) > 0:
		return nil // one by one: its exit wakes Run
	default:
		var err error
		if s.trial, err = s.start(); err != nil {
			s.cancelReplacement(err)
			return nil
		}
	}
	if wait := s.Settle - time.Since(s.trial.started); wait > 0 {
		return time.After(wait)
	}
	s.retire(old)
	s.serving, s.trial = append(s.serving, s.trial), nil
	return nil
}

func (s *Supervisor) firstOutdated() int {
	return slices.IndexFunc(s.serving, func(p *process) bool { return p.outdated })
}

func (s *Supervisor) cancelReplacement(cause any) {
	s.Logger.Error("new worker failed, so the old ones stay", "cause", cause)
	s.trial = nil
	for _, p := range s.serving {
		p.outdated = false
	}
}

func (s *Supervisor) abandonTrial() {
	if s.trial != nil {
		s.stop(s.trial)
		s.trial = nil
	}
}

func (s *Supervisor) retire(i int) {
	s.stop(s.serving[i])
	s.serving = slices.Delete(s.serving, i, i+1)
}

func (s *Supervisor) stop(p *process) {
	close(p.stop)
	s.stopping = append(s.stopping, p)
}

func (s *Supervisor) bury(p *process) {
	isP := func(other *process) bool { return other == p }
	switch {
	case p == s.trial:
		s.cancelReplacement(p.status())
	case slices.Contains(s.stopping, p):
		s.stopping = slices.DeleteFunc(s.stopping, isP)
		s.Logger.Info("worker stopped", "pid", p.pid(), "status", p.status())
	default:
		s.serving = slices.DeleteFunc(s.serving, isP)
		if time.Since(p.started)-lastBackoff > s.Settle {
			s.backoff = 0
		}
		s.delayStarts("worker ended by itself", "pid", p.pid(), "status", p.status())
	}
}

// delayStarts backs off after a failure. Processes that fail together count once.
func (s *Supervisor) delayStarts(message string, attrs ...any) {
	if now := time.Now(); !now.Before(s.nextStart) {
		s.backoff = min(max(2*s.backoff, firstBackoff), lastBackoff)
		s.nextStart = now.Add(s.backoff)
	}
	s.Logger.Warn(message, append(attrs, "backoff", s.backoff)...)
}
