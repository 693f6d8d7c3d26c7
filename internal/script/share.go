package script

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Sharer lets concurrent callers share a call. It has no goroutine: a lone caller sends its own item at once,
// and on its way out makes the first of those who arrived meanwhile send for them all.
type Sharer[Item any] struct {
	// Send makes one call. Each of those in flight has a stream of its own.
	Send func(ctx context.Context, stream *Sequence, items []Item) error

	MaxWeight int // of a call with several items
	MaxCalls  int // in flight
	Crowd     int // how many callers must be waiting for a call to go beside another

	crowded atomic.Bool // the last call was shared

	mu       sync.Mutex
	inFlight int
	idle     []*Sequence
	waiting  []*caller[Item]
}

type caller[Item any] struct {
	item   Item
	weight int
	wake   chan struct{} // closed when its item has been sent, or it must send
	stream *Sequence     // on which it must send, if it leads
	err    error
}

// Submit returns the error of the call that carried an item. If ctx ends first, that call may still be using the item.
func (s *Sharer[Item]) Submit(ctx context.Context, item Item, weight int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &caller[Item]{item: item, weight: weight}
	if err := s.awaitTurn(ctx, c); err != nil {
		return err
	}
	if c.stream != nil {
		s.lead(ctx, c)
	}
	return c.err
}

func (s *Sharer[Item]) awaitTurn(ctx context.Context, c *caller[Item]) error {
	s.mu.Lock()
	if s.inFlight == 0 {
		c.stream = s.takeStream()
		s.mu.Unlock()
		return nil
	}
	c.wake = make(chan struct{})
	s.waiting = append(s.waiting, c)
	s.appointLeader()
	s.mu.Unlock()

	select {
	case <-c.wake:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(other *caller[Item]) bool { return other == c })
	if c.stream != nil {
		s.handOver(c.stream)
	}
	return ctx.Err()
}

// appointLeader makes the first of those who wait send for them all, if a call may go. It needs the lock.
func (s *Sharer[Item]) appointLeader() {
	if len(s.waiting) == 0 || s.inFlight == s.MaxCalls || s.inFlight > 0 && len(s.waiting) < s.Crowd {
		return
	}
	next := s.waiting[0]
	s.waiting, next.stream = s.waiting[1:], s.takeStream()
	close(next.wake)
}

// takeStream needs the lock.
func (s *Sharer[Item]) takeStream() *Sequence {
	s.inFlight++
	if len(s.idle) == 0 {
		return new(NewSequence())
	}
	stream := s.idle[len(s.idle)-1]
	s.idle = s.idle[:len(s.idle)-1]
	return stream
}

// handOver ends a leader's turn. It needs the lock.
func (s *Sharer[Item]) handOver(stream *Sequence) {
	s.inFlight--
	s.idle = append(s.idle, stream)
	s.appointLeader()
}

func (s *Sharer[Item]) lead(ctx context.Context, leader *caller[Item]) {
	if s.crowded.Load() {
		runtime.Gosched() // those whom the last call woke may be about to come again
	}
	others := s.takeFollowers(leader.weight)
	s.crowded.Store(len(others) > 0)
	items := append(make([]Item, 0, 1+len(others)), leader.item)
	for _, c := range others {
		items = append(items, c.item)
	}
	if len(others) > 0 {
		ctx = context.WithoutCancel(ctx) // they have not given up
	}

	leader.err = s.Send(ctx, leader.stream, items)

	for _, c := range others {
		c.err = leader.err
		close(c.wake)
	}
	s.mu.Lock()
	s.handOver(leader.stream)
	s.mu.Unlock()
}

// takeFollowers returns the first of those who wait, as far as they fit in a call that has some weight already.
func (s *Sharer[Item]) takeFollowers(weight int) []*caller[Item] {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := 0
	for ; n < len(s.waiting) && weight+s.waiting[n].weight <= s.MaxWeight; n++ {
		weight += s.waiting[n].weight
	}
	followers := s.waiting[:n:n]
	s.waiting = s.waiting[n:]
	return followers
}
