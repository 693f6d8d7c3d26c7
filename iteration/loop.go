package iteration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A loop is the one engine under every kind of loop. Each unit's work makes an R on any goroutine, and
// apply takes the Rs of those that succeeded in source order, on the handler's.
type loop[T, C, R any] struct {
	sort      string
	source    Source[T, C]
	work      func(context.Context, *Item[T, C]) (R, error)
	apply     func(R)          // may be nil
	extension extension        // may be nil
	journal   journal[T, C, R] // may be nil
	bulk      bulk[T, C, R]    // may be nil
	keys      keySet           // nil for those in Redis
	// admit may hold back or refuse the next unit. It may be nil.
	admit func(context.Context) error

	settings
	run  *run.Run
	step *run.Step

	provenance   provenance
	fingerprints fingerprints
	firsts       firsts
	rows         int64 // how many the loop has begun, over all runs

	cursor    C
	moved     bool // cursor is set
	exhausted bool // the source has no more, so a resume goes straight to finishing
	checked   bool // a cursor has been shown to round-trip
	skipping  bool // the unit that an operator chose to skip is yet to come
	applying  bool
	restored  bool      // the position is as it was stored, perhaps by a source of another type
	askedAt   time.Time // when the throttle was last asked
}

// An extension is state that a kind of loop commits with the cursor.
type extension interface {
	run.Part
	// restore is called first, even if the step has finished.
	restore(ctx context.Context, r *run.Run, step *run.Step) error
	// finish is called after the last unit, in every run until it succeeds. The commit that says that
	// the source is exhausted may still be to come: it can Flush first.
	finish(ctx context.Context) error
}

// A journal is a record of a loop's progress outside Redis, which outranks the one in Redis.
type journal[T, C, R any] interface {
	// recall brings the step up to date, and returns its position as JSON, or nil at the start.
	recall(ctx context.Context) (position []byte, err error)
	// seal records a unit that has succeeded or been rejected, before it counts. An error fails the unit.
	seal(u *unit[T, C, R], problems []progress.RowError) error
	// finish is called after the last unit, in every run until it succeeds.
	finish(ctx context.Context) error
}

// A bulk settles a serial loop's units itself, many at a time and some time after their work has returned.
type bulk[T, C, R any] interface {
	open(ctx context.Context) error
	take(ctx context.Context, u *unit[T, C, R]) error
	// close is given what ended the scan, and returns what ends the loop.
	close(ctx context.Context, cause error) error
}

type position[C any] struct {
	Cursor    *C   `json:"cursor,omitzero"`
	Exhausted bool `json:"exhausted,omitzero"`
}

func (l *loop[T, C, R]) execute(ctx context.Context, job worker.AnyJob, name string, options []Option) (Tally, error) {
	l.run = bridge.Run(job)
	if l.keys == nil {
		l.keys, l.firsts.store = &redisKeys{job: job, step: name}, l
	}
	began := false
	err := inStep(ctx, l.run, name, l.sort, func(step *run.Step) (err error) {
		l.step = step
		l.settings, err = newSettings(l.sort, options)
		if err != nil {
			return err
		}
		if l.extension != nil {
			if err := l.extension.restore(ctx, l.run, step); err != nil {
				return err
			}
		}
		if step.Finished {
			return nil
		}
		if err := l.begin(ctx); err != nil {
			return err
		}
		began = true
		defer l.run.Commits().Attach(l)()
		defer func() { err = cmp.Or(err, l.commit()) }() // deferred, since a unit may call runtime.Goexit
		return l.complete(ctx)
	})
	if err != nil && began {
		l.stopped(ctx)
	}
	return l.tally(), err
}

// commit comes last. The end of a loop over a file must not lag, since the code after it may remove the file.
func (l *loop[T, C, R]) commit() error {
	l.step.MayLag = (l.sort == sortLoop || l.sort == sortFold) && !l.commitEach && !l.step.Resumed && l.step.Version == ""
	return l.step.Commit()
}

func (l *loop[T, C, R]) tally() Tally {
	if l.step == nil {
		return Tally{}
	}
	return Tally{l.step.Done, l.step.Failed}
}

// begin restores the cursor.
func (l *loop[T, C, R]) begin(ctx context.Context) error {
	l.step.ReportLimits = l.settings.report
	saved, err := l.savedPosition(ctx)
	if err != nil {
		return err
	}
	if err := l.step.CheckReport(); err != nil {
		return err
	}
	// Look for the unit to skip by its key rather than its number, since not every source keeps its
	// order.
	l.skipping = l.run.Job.Skip != nil && l.run.Job.Skip.Step == l.step.Name

	callback := l.callbacks.Start
	if saved != nil {
		at, err := codec.Restore[position[C]](saved)
		if err != nil {
			return fmt.Errorf("its stored position %.200s does not fit this source, and is kept: restore the source and retry the job, or restart it: %w", saved, err)
		}
		l.exhausted, l.moved = at.Exhausted, at.Cursor != nil
		if l.moved {
			l.cursor = *at.Cursor
		}
		l.restored, callback = true, l.callbacks.Resume
	}
	if err := l.provenance.restore(ctx, l.run, l.step, l.moved); err != nil {
		return err
	}
	l.fingerprints.run, l.fingerprints.step, l.fingerprints.resumedAt = l.run, l.step, l.step.Units
	l.fingerprints.begun.Store(l.step.Units)
	l.rows = l.step.Done + l.step.Failed
	l.run.Commits().Touch()
	if callback == nil {
		return nil
	}
	return callback(ctx)
}

func (l *loop[T, C, R]) savedPosition(ctx context.Context) ([]byte, error) {
	if l.journal != nil {
		saved, err := l.journal.recall(ctx)
		if err != nil || saved != nil {
			return saved, err
		}
	}
	if !l.step.Resumed {
		return nil, nil
	}
	return l.run.Progress().State(ctx, "cursor:"+l.step.Name)
}

// Save implements run.Part.
func (l *loop[T, C, R]) Save(c *run.Commit) error {
	if !l.restored {
		if err := l.savePosition(c); err != nil {
			return err
		}
	}
	l.provenance.save(c)
	l.fingerprints.save(c)
	l.saveFirsts(c)
	if l.extension == nil {
		return nil
	}
	return l.extension.Save(c)
}

func (l *loop[T, C, R]) savePosition(c *run.Commit) error {
	at := position[C]{Exhausted: l.exhausted}
	if l.moved {
		at.Cursor = &l.cursor
	}
	encoded, err := codec.Save(at)
	if err != nil {
		return badCursor(err)
	}
	c.SaveState("cursor:"+l.step.Name, encoded)
	return nil
}

func badCursor(err error) error {
	return worker.Permanent(fmt.Errorf("the source's cursor cannot be stored: %w", err))
}

func (l *loop[T, C, R]) complete(ctx context.Context) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = run.Panicked(value)
			if l.applying {
				l.run.Commits().Abort(err)
			}
		}
	}()
	if !l.exhausted {
		switch {
		case l.bulk != nil:
			err = l.runInBulk(ctx)
		case l.parallel > 1:
			err = l.runParallel(ctx)
		default:
			err = l.runSerial(ctx)
		}
		if errors.Is(err, errBroken) {
			err = nil
		}
		err = cmp.Or(err, l.step.Swallowed())
		if err != nil {
			return err
		}
		l.exhausted, l.restored = true, false
		l.run.Commits().Touch()
	}
	l.run.ExpectLull(4 * time.Minute) // what follows is no unit, and may be slow
	if l.journal != nil {
		if err := l.journal.finish(ctx); err != nil {
			return err
		}
	}
	if l.extension != nil {
		if err := l.extension.finish(ctx); err != nil {
			return err
		}
	}
	if l.callbacks.Complete != nil {
		if err := l.callbacks.Complete(ctx, l.tally()); err != nil {
			return err
		}
	}
	l.step.Finish()
	return nil
}

func (l *loop[T, C, R]) runSerial(ctx context.Context) (err error) {
	u := l.newUnit(ctx)
	defer l.step.FallBackOn(&u.stage)()
	defer func() {
		// One recover for the whole loop keeps it off each unit's path.
		if u.running {
			err = l.failed(u, run.Panicked(recover()))
		}
	}()
	return l.scan(ctx, &u.item, func() error {
		if err := l.prepare(ctx, u); err != nil {
			return err
		}
		l.perform(u)
		if l.bulk != nil {
			return l.bulk.take(ctx, u)
		}
		if err := l.settle(u); err != nil {
			return err
		}
		return l.pass(ctx)
	})
}

func (l *loop[T, C, R]) runInBulk(ctx context.Context) (err error) {
	if err := l.bulk.open(ctx); err != nil {
		return err
	}
	defer func() { err = l.bulk.close(ctx, err) }() // deferred, since the source may panic
	return l.runSerial(ctx)
}

// scan puts each of the source's items in next and calls handle, until that returns an error.
func (l *loop[T, C, R]) scan(ctx context.Context, next *Item[T, C], handle func() error) error {
	var after *C
	if l.moved {
		after = new(l.cursor)
	}
	ctx = withScope(ctx, &scope{
		provenance: &l.provenance, fingerprints: &l.fingerprints, keys: l.keys, firsts: &l.firsts,
		cursor: reflect.TypeFor[C](), resumed: l.moved,
	})
	var g guard
	ctx = context.WithValue(ctx, guardKey{}, &g)
	// Reading is no unit, so a stop need not wait for a slow page or a long search.
	reading, done := l.untilStopped(ctx)
	defer done()

	var stop error
	err := l.source.Scan(reading, after, func(item Item[T, C]) bool {
		switch {
		case stop != nil:
		case g.source != "" && !item.whole:
			stop = g.refusal()
		default:
			l.fingerprints.begun.Add(1)
			*next = item
			stop = handle()
		}
		return stop == nil
	})
	if stop == nil && reading.Err() != nil {
		return l.run.Check(ctx) // even a source that ended quietly has not given everything
	}
	return cmp.Or(stop, run.Safe(err))
}

// untilStopped returns a context that ends when the job is asked to stop. The caller must call done.
func (l *loop[T, C, R]) untilStopped(ctx context.Context) (_ context.Context, done func()) {
	return l.untilStoppedFor(ctx, 0)
}

// untilStoppedFor is untilStopped for work that may take a moment longer.
func (l *loop[T, C, R]) untilStoppedFor(ctx context.Context, patience time.Duration) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopWatching := context.AfterFunc(l.run.Stop.Asked(), func() {
		defer cancel()
		select {
		case <-time.After(patience):
		case <-ctx.Done():
		}
	})
	return ctx, func() { stopWatching(); cancel() }
}

func (l *loop[T, C, R]) pass(ctx context.Context) error {
	if l.commitEach {
		if err := l.run.Commits().Flush(); err != nil {
			return err
		}
	}
	err := l.run.Pass(ctx)
	if err == nil && l.exhausted {
		return errBroken
	}
	return err
}

func (l *loop[T, C, R]) stopped(ctx context.Context) {
	reason := StopError
	if stop := l.run.Stop.Delivered(); stop != nil {
		reason = StopReason(stop.Reason)
	}
	if l.callbacks.Stop != nil {
		l.callbacks.Stop(ctx, reason)
	}
	if l.callbacks.Cancel != nil && reason == StopCancel {
		l.callbacks.Cancel(ctx)
	}
}
