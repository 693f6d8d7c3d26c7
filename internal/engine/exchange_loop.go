package engine

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

const (
	streamsPerSession = 2

	// slowExchange is how long a partition may keep slots from the others while it does not answer.
	slowExchange = 200 * time.Millisecond
)

// exchangeLoop returns when the worker is stopping and Redis has every outcome.
func (s *session) exchangeLoop(ctx context.Context) {
	in := s.instance
	defer in.slots.leave(s)
	forever := &script.Retry{FailingSince: s.exchangeFailures.since}
	untilStopping := &script.Retry{FailingSince: s.exchangeFailures.since, GiveUp: in.stopping.Load}
	if err := s.retry(ctx, untilStopping, s.publishKinds); err != nil {
		return
	}

	e := s.newExchanger(streamsPerSession)
	e.claimsAhead = true
	answered := make(chan *call, streamsPerSession)
	var senders sync.WaitGroup
	defer senders.Wait()
	for _, c := range e.idle {
		senders.Go(func() {
			for range c.start {
				s.sendUntilAnswered(ctx, forever, c)
				answered <- c
			}
		})
		defer close(c.start)
	}

	pollTimer := in.clock.AfterFunc(0, s.wakeExchange.send)
	defer pollTimer.Stop()
	for ctx.Err() == nil {
		if e.gap && e.inFlight == 0 {
			_ = s.retry(ctx, untilStopping, s.reconcile) // if it gives up, the lease frees what Redis still holds
			e.gap = false
		}
		canSend := len(e.idle) > 0 && !e.gap
		var c *call
		if canSend && len(answered) == 0 {
			c = e.prepare(!in.stopping.Load())
		}
		switch {
		case c != nil && e.poller.backlog:
			c.start <- struct{}{}
			continue
		case c != nil: // with nothing to overlap, another goroutine would only add to the wait
			s.sendUntilAnswered(ctx, forever, c)
			launch(e.receive(c))
			continue
		case e.inFlight == 0 && in.stopping.Load() && s.idle():
			return
		}

		var wake wakeup
		if canSend {
			wake = s.wakeExchange
			pollTimer.Reset(-in.since(e.poller.pollAt))
		}
		select {
		case c := <-answered:
			launch(e.receive(c))
		case <-wake:
			if e.poller.backlog {
				runtime.Gosched() // jobs that a commit woke together end together
			}
		case <-ctx.Done():
		}
	}
}

func (s *session) publishKinds(ctx context.Context) error {
	return s.partition.Publish(ctx, s.instance.engine.kinds(), true)
}

func (s *session) sendUntilAnswered(ctx context.Context, forever *script.Retry, c *call) {
	in := s.instance
	if len(in.sessions) > 1 {
		defer in.clock.AfterFunc(slowExchange, func() {
			in.slots.leave(s)
			in.slots.put(int(c.slots.Swap(0)), c.suspect.Swap(false))
		}).Stop()
	}
	c.answer = queue.Answer{} // which it stays if ctx has ended
	_ = s.retry(ctx, forever, c.send)
}

// retry calls Redis until it answers, and keeps track of failures for the worker's health.
func (s *session) retry(ctx context.Context, policy *script.Retry, call func(context.Context) error) error {
	return policy.Do(ctx, func() error {
		err := call(ctx)
		if ctx.Err() == nil {
			s.exchangeFailures.note(err)
		}
		return err
	})
}

// launch executes each claim on a goroutine of its own, with those that take over its slot.
func launch(claims []*claim) {
	if len(claims) == 0 {
		return
	}
	var begun sync.WaitGroup
	begun.Add(len(claims))
	for _, c := range claims {
		go func() {
			growStack()
			begun.Done()
			c.begun = c.session.instance.clock.Now()
			for c != nil {
				c = c.execute()
			}
		}()
	}
	begun.Wait() // so that short jobs share the next exchange
}

// growStack makes a new goroutine's stack grow while there is nothing on it to copy. Growing in steps
// under the decoder and the handler would be a third of a short job's cost.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}
