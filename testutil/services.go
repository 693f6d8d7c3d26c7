package testutil

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/engine"
)

// services are those of an Env's worker.
type services struct {
	mu     sync.Mutex     // any goroutine may call Advance
	engine *engine.Engine // a test may replace the worker, as a deploy would
	list   []*service     // in the engine's order
}

type service struct {
	age  time.Duration      // how far the clock has been advanced since it was added
	step engine.ServiceStep // nil until it has started, or if it cannot be stepped
}

// findNew notes those that have been added since the clock last moved. The caller holds the mutex.
func (s *services) findNew(e *engine.Engine) {
	if s.engine != e {
		s.engine = e
		s.list = nil
	}
	for len(s.list) < len(e.Services) {
		s.list = append(s.list, new(service))
	}
}

func (s *services) age(e *engine.Engine, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findNew(e)
	for _, service := range s.list {
		service.age += d
	}
}

// forget makes them all start afresh.
func (s *services) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = nil
}

// start starts each new service with the clock put back to when it was added, since a
// recurring task has no times from before it was declared.
func (s *services) start(ctx context.Context, e *engine.Engine) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findNew(e)
	for i, service := range s.list {
		stepper := e.Services[i].Stepper
		if service.step != nil || stepper == nil {
			continue
		}
		e.Store.Advance(-service.age)
		step, err := stepper(ctx)
		e.Store.Advance(service.age)
		if err != nil {
			return err
		}
		service.step = step
	}
	return nil
}

// step takes one step of each service, and reports whether any had work.
func (s *services) step(ctx context.Context, before func()) (anyWorked bool, err error) {
	s.mu.Lock()
	list := s.list
	s.mu.Unlock()
	for _, service := range list {
		if service.step == nil {
			continue
		}
		before()
		worked, err := service.step(ctx)
		if err != nil {
			return false, err
		}
		anyWorked = anyWorked || worked
	}
	return anyWorked, nil
}
