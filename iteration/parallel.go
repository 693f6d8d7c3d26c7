package iteration

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/baton/baton/internal/run"
)

// windowFactor bounds how far a parallel loop runs ahead of its oldest unfinished unit, and so its memory.
const windowFactor = 4

// A window is the units of a parallel loop that have started and are not yet settled, in source order.
type window[T, C, R any] struct {
	*loop[T, C, R]
	ring        []*unit[T, C, R]
	first, size int
	slots       chan struct{}
	trouble     chan struct{} // has a value once some unit has failed or returned Break, so that no more start
	goroutines  sync.WaitGroup
	stray       *run.Stage
	broken      bool // the oldest unit failed, so no later one may be settled
}

func (l *loop[T, C, R]) runParallel(ctx context.Context) error {
	w := &window[T, C, R]{
		loop: l, ring: make([]*unit[T, C, R], windowFactor*l.parallel),
		slots: make(chan struct{}, l.parallel), trouble: make(chan struct{}, 1), stray: run.NewStray(),
	}
	defer l.step.FallBackOn(w.stray)()
	defer w.goroutines.Wait()
	var next Item[T, C]
	err := l.scan(ctx, &next, func() error { return w.start(ctx, next) })
	// Whatever ended the scan, the units in flight finish, and count if all before them did.
	for w.size > 0 && !w.broken && !w.exhausted {
		<-w.ring[w.first].done
		settled := w.settleFirst(ctx)
		switch {
		case err == nil,
			w.exhausted && !errors.Is(err, ErrTooManyFailedRows), // what lies past a Break does not count
			w.broken && errors.Is(err, ErrBadFile):               // a handler may deal with that, and so would drop the failure
			err = settled
		}
	}
	return err
}

// start settles what has finished until there is room, and then starts the item.
func (w *window[T, C, R]) start(ctx context.Context, item Item[T, C]) error {
	if err := w.awaitSlot(ctx); err != nil {
		return err
	}
	at := (w.first + w.size) % len(w.ring)
	if w.ring[at] == nil {
		w.ring[at] = w.newUnit(ctx)
		w.ring[at].done = make(chan struct{}, 1)
	}
	u := w.ring[at]
	u.item = item
	if err := cmp.Or(w.run.Check(ctx), w.prepare(ctx, u)); err != nil {
		return err
	}
	w.size++
	w.goroutines.Go(func() {
		defer w.finish(u)
		w.perform(u)
	})
	return nil
}

func (w *window[T, C, R]) awaitSlot(ctx context.Context) error {
	for {
		var oldest, slots chan struct{}
		if w.size > 0 {
			oldest = w.ring[w.first].done
		}
		// Settling comes first, so that the cursor stays close behind.
		if w.size < len(w.ring) && len(w.trouble) == 0 && len(oldest) == 0 {
			slots = w.slots
		}
		select {
		case slots <- struct{}{}:
			if len(w.trouble) == 0 {
				return nil
			}
		case <-oldest:
			if err := w.settleFirst(ctx); err != nil {
				return err
			}
		}
	}
}

func (w *window[T, C, R]) finish(u *unit[T, C, R]) {
	if u.running {
		u.running, u.err = false, run.Panicked(recover())
	}
	if u.last || u.err != nil && !isRejection(u.err) {
		select {
		case w.trouble <- struct{}{}:
		default:
		}
	}
	<-w.slots
	u.done <- struct{}{}
}

func (w *window[T, C, R]) settleFirst(ctx context.Context) error {
	if err := w.stray.CutShort(); err != nil {
		w.broken = true
		return err
	}
	units := w.step.Units
	err := w.settle(w.ring[w.first])
	w.broken = w.step.Units == units
	if w.broken {
		return err
	}
	w.first, w.size = (w.first+1)%len(w.ring), w.size-1
	return cmp.Or(err, w.pass(ctx))
}
