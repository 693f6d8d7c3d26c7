package iteration

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A unit is one item on its way through a loop. Units are reused.
type unit[T, C, R any] struct {
	item    Item[T, C]
	ctx     context.Context
	stage   run.Stage
	place   int64 // of its first row in the loop, from 1
	running bool
	result  R
	ran     bool // work was called
	last    bool // it returned Break
	err     error
	done    chan struct{} // in a parallel loop

	readable []int // those of a batch's members that are its elements
}

func (u *unit[T, C, R]) row() int64 {
	if u.item.members != nil {
		return u.place
	}
	return cmp.Or(u.item.Row, u.place)
}

func (u *unit[T, C, R]) elements() []int { return u.readable }

// number places the unit after the rows before it, and returns the count of rows including its own.
func (u *unit[T, C, R]) number(before int64) int64 {
	u.place, u.readable = before+1, u.readable[:0]
	if u.item.members == nil {
		return u.place
	}
	for i, m := range u.item.members {
		if len(m.problems) == 0 {
			u.readable = append(u.readable, i)
		}
	}
	return before + int64(len(u.item.members))
}

type unitInfoKey struct{}

// unitInfo is what a unit's context knows of it.
type unitInfo struct {
	key     func() string
	row     func() int64 // of an item, or else the place of a batch's first member
	members *[]member
	// elements returns where each element of a batch is among its members.
	elements func() []int
}

// Key returns an idempotency key for the unit or step that ctx belongs to: 32 hexadecimal digits that
// are the same whenever that unit runs again, and differ for every other. A batch is the same only if
// it has the same items, and a restarted job has new keys. Key panics on any other context.
func Key(ctx context.Context) string {
	if info, ok := ctx.Value(unitInfoKey{}).(unitInfo); ok {
		return info.key()
	}
	panic("iteration.Key: pass the context that the unit or step was given")
}

func unitKey(r *run.Run, step string, cursor []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\t%d\t%s\t%s", r.Job.ID, r.Job.Generation, step, cursor))
	return hex.EncodeToString(sum[:16])
}

func (l *loop[T, C, R]) keyOf(u *unit[T, C, R]) string {
	cursor, _ := codec.Marshal(u.item.identity()) // prepare has checked that cursors encode
	return unitKey(l.run, l.step.Name, cursor)
}

func (l *loop[T, C, R]) newUnit(ctx context.Context) *unit[T, C, R] {
	u := new(unit[T, C, R])
	info := unitInfo{key: func() string { return l.keyOf(u) }, row: u.row, members: &u.item.members, elements: u.elements}
	u.ctx = run.WithStage(context.WithValue(ctx, unitInfoKey{}, info), &u.stage)
	return u
}

// prepare comes before a unit, on the handler's goroutine.
func (l *loop[T, C, R]) prepare(ctx context.Context, u *unit[T, C, R]) error {
	l.rows = u.number(l.rows)
	if !l.checked {
		if _, err := codec.Save(u.item.Cursor); err != nil {
			return badCursor(err)
		}
		l.checked = true
	}
	if l.skipping && l.keyOf(u) == l.run.Job.Skip.Key {
		l.skipping = false
		u.item.Problems = []progress.RowError{{Code: "skipped", Message: "skipped by an operator after: " + firstLine(l.run.Job.Error)}}
	}
	if l.admit != nil {
		if err := l.admit(ctx); err != nil {
			return err
		}
	}
	if l.limiter == nil && l.throttled == nil {
		return nil
	}
	return l.holdBack(ctx)
}

// perform does a unit's work, on any goroutine.
func (l *loop[T, C, R]) perform(u *unit[T, C, R]) {
	u.ran, u.last, u.err = u.item.readable(), false, nil
	if !u.ran {
		return
	}
	u.running = true
	if l.callbacks.Around == nil {
		u.result, u.err = l.work(u.ctx, &u.item)
	} else {
		l.performAround(u)
	}
	if u.err != nil {
		u.err = u.meaning(u.err)
	}
	u.running = false
}

// meaning returns the failure or rejection that a user's error stands for, if any.
func (u *unit[T, C, R]) meaning(err error) error {
	err = run.Safe(err)
	if onlyBreak(err) {
		u.last = true
		return nil
	}
	return err
}

// onlyBreak reports whether err wraps Break, and no failure has been joined to that.
func onlyBreak(err error) bool {
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if joined, ok := cause.(interface{ Unwrap() []error }); ok {
			return errors.Is(err, Break) && !slices.ContainsFunc(joined.Unwrap(), func(e error) bool { return !onlyBreak(e) })
		}
	}
	return errors.Is(err, Break)
}

func (l *loop[T, C, R]) performAround(u *unit[T, C, R]) {
	calls, inner := 0, errNotCalled
	outer := l.callbacks.Around(u.ctx, func(ctx context.Context) error {
		calls++
		if calls > 1 {
			u.stage.Fail(errCalledTwice)
			return errCalledTwice
		}
		inner = errRecovered
		u.result, inner = l.work(ctx, &u.item)
		inner = u.meaning(inner)
		return inner
	})
	u.ran, u.err = inner == nil, cmp.Or(u.meaning(outer), inner)
}

var (
	errNotCalled   = worker.Permanent(errors.New("the callback Around did not call its unit: to leave items out, use Filter"))
	errCalledTwice = worker.Permanent(errors.New("the callback Around called its unit twice, which would record all that it does twice"))
	errRecovered   = errors.New("it panicked, and the callback Around returned nil")
)

// verdict returns the problems of a unit that has succeeded or been rejected, and tells its source so. For any
// other it returns an error.
func (l *loop[T, C, R]) verdict(u *unit[T, C, R]) ([]progress.RowError, error) {
	problems := u.item.Problems
	if cut := u.stage.CutShort(); cut != nil || u.err != nil {
		err := cmp.Or(cut, u.err)
		rejected, ok := errors.AsType[rejection](err)
		if !ok {
			return nil, l.failed(u, err)
		}
		problems = rejected
	}
	if u.ctx.Err() != nil {
		return nil, l.run.Check(u.ctx) // once cancelled, it may have returned nil unfinished, or rejected a good item
	}
	if u.item.finished != nil {
		u.item.finished(u.ctx, false)
	}
	return problems, nil
}

// settle applies a unit's effects and moves the cursor past it, unless it failed.
func (l *loop[T, C, R]) settle(u *unit[T, C, R]) error {
	item := &u.item
	problems, err := l.verdict(u)
	if err != nil {
		return err
	}
	if l.journal != nil {
		if err := l.journal.seal(u, problems); err != nil {
			return l.failed(u, err)
		}
	}

	l.applying = true
	u.stage.Apply()
	if l.apply != nil && u.ran && u.err == nil {
		l.apply(u.result)
	}
	if item.members == nil && len(problems) == 0 {
		l.step.Done++
	} else {
		err = l.report(item, problems)
	}
	if item.past != nil {
		l.fingerprints.forget(item.past)
	}
	l.moveTo(item.Cursor, 1, item.Position, item.Size, u.last)
	l.applying = false
	return err
}

// moveTo moves the cursor past so many units.
func (l *loop[T, C, R]) moveTo(cursor C, units, position, size int64, last bool) {
	l.cursor, l.moved, l.restored = cursor, true, false
	l.step.Units += units
	l.step.Position, l.step.Size = position, size
	if last {
		l.exhausted, l.step.Size = true, position
	}
	l.step.Advance()
}

// failed names the unit in its error, and for an operator to skip.
func (l *loop[T, C, R]) failed(u *unit[T, C, R], err error) error {
	if _, snoozed := errors.AsType[run.Snooze](err); snoozed || errors.Is(err, run.ErrInterrupted) {
		return err
	}
	number := l.step.Units + 1
	if l.bulk != nil { // earlier units may be unsettled
		number = u.place
	}
	label := labelOf(&u.item, number)
	l.run.FailedUnit = &job.Unit{Step: l.step.Name, Number: number, Key: l.keyOf(u), Label: label}
	return fmt.Errorf("%s: %w", label, err)
}
