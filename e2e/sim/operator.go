package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

var allActions = []admin.Action{
	admin.Pause, admin.Pause, admin.Resume, admin.Resume, admin.RunNow, admin.Retry, admin.Retry, admin.Skip, admin.Skip,
	admin.Restart, admin.Cancel, admin.Delete,
}

// operate does one thing that an operator might.
func (r *round) operate(d dice) {
	action := pick(d, allActions...)
	suits := func(j *job) bool { return slices.Contains(admin.ActionsFor(j.state()), action) }
	isParent := func(j *job) bool { return j.live() && len(j.children) > 0 }
	think := func() { time.Sleep(d.upTo(pick(d, 5*time.Millisecond, 100*time.Millisecond, 2*time.Second))) }
	switch d.IntN(12) {
	case 0: // whatever its state
		r.act(action, r.choose(d, func(*job) bool { return true }))
	case 1: // a double click
		j := r.choose(d, suits)
		twice(func() { r.act(action, j) })
	case 2:
		r.act(action, r.choose(d, func(j *job) bool { return suits(j) && (j.parent != nil || len(j.children) > 0) }))
	case 3:
		j := r.choose(d, isParent)
		r.act(admin.Pause, j)
		think()
		r.act(pick(d, admin.Restart, admin.Resume, admin.Cancel), j)
	case 4:
		if child := r.await(d, func(j *job) bool { return j.live() && j.parent != nil }); child != nil {
			r.act(admin.Pause, child)
			r.act(admin.Pause, child.parent)
			think()
			r.act(admin.Resume, child.parent)
		}
	case 5:
		hasDeadChild := func(j *job) bool {
			return j.live() && slices.ContainsFunc(j.children, func(child *job) bool { return child.State == worker.Dead })
		}
		r.act(pick(d, admin.Cancel, admin.Delete, admin.Pause), r.await(d, hasDeadChild))
	case 6, 7:
		r.actInBulk(action, r.choose(d, suits), d, think)
	case 8:
		queue := pick(d, queues...)
		if r.operator.client.PauseQueue(context.Background(), queue) == nil {
			r.locked(func() { r.count(actions, "pause a queue") })
		}
		think()
		_ = r.operator.client.ResumeQueue(context.Background(), queue) // or else the calm does
	case 9: // the new children meet twins that have yet to stop
		if child := r.await(d, func(j *job) bool { return j.kind == uniqueChild.Name() && j.state() == worker.Running }); child != nil {
			r.act(admin.Pause, child.parent)
			r.act(admin.Restart, child.parent)
		}
	default:
		r.act(action, r.choose(d, suits))
	}
}

func twice(f func()) {
	var both sync.WaitGroup
	both.Go(f)
	both.Go(f)
	both.Wait()
}

// choose returns a job that matches, or nil. It goes by names, so that a second playing mostly chooses the same.
func (r *round) choose(d dice, match func(*job) bool) (chosen *job) {
	salt, best := d.Uint64(), uint64(0)
	r.eachJob(func(j *job) {
		if !match(j) {
			return
		}
		if draw := newDice(salt, j.kind+j.args.Name).Uint64(); draw >= best {
			chosen, best = j, draw
		}
	})
	return chosen
}

// await is choose for a moment that soon passes. It looks for a few seconds.
func (r *round) await(d dice, match func(*job) bool) *job {
	for range 40 {
		if j := r.choose(d, match); j != nil || time.Now().After(r.stormEnds) {
			return j
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}

func (r *round) newOrder(action admin.Action) (*order, context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := &order{name: fmt.Sprint("order ", len(r.orders)), action: action, applied: map[*job]int{}}
	r.orders[o.name] = o
	return o, worker.WithActor(context.Background(), o.name)
}

func (r *round) act(action admin.Action, j *job) {
	if j == nil {
		return
	}
	o, ctx := r.newOrder(action)
	r.locked(func() {
		j.mayBePaused = j.mayBePaused || action == admin.Pause
		j.mayBeErased = j.mayBeErased || action == admin.Delete
	})
	err := admin.New(r.operator.client).Act(ctx, action, j.id)
	r.locked(func() { r.note(j, "%s, to %s it, returns %v", o.name, action, err) })
}

// actInBulk selects the jobs that are like one, and after a while confirms, twice.
func (r *round) actInBulk(action admin.Action, like *job, d dice, think func()) {
	if like == nil {
		return
	}
	var filter admin.Filter
	r.locked(func() {
		filter = pick(d, admin.Filter{Kind: like.kind}, admin.Filter{Kind: like.kind, State: like.state()}, admin.Filter{Tag: like.root().args.tag()})
	})
	o, ctx := r.newOrder(action)
	fleet := admin.New(r.operator.client)
	shown := map[*job][]version{}
	look := func(j *job) { shown[j] = append(shown[j], versionOf(j.stored, len(j.endings))) }
	r.eachJob(look)
	selection, err := fleet.Select(ctx, action, filter)
	if err != nil || selection.Jobs == 0 {
		return
	}
	r.eachJob(look)
	r.eachJob(func(j *job) {
		o.shown, o.jobs = shown, selection.Jobs
		j.mayBePaused = j.mayBePaused || action == admin.Pause && (j.kind == filter.Kind || filter.Tag != "")
	})
	think()
	twice(func() {
		outcome, err := fleet.Confirm(ctx, action, selection.ID)
		r.locked(func() {
			r.note(like, "%s, to %s %d jobs like it, returns %+v, %v", o.name, action, selection.Jobs, outcome, err)
			if err == nil {
				r.require(actsOnce, outcome.Applied+outcome.Refused == selection.Jobs+selection.Refused, nil, "%s of %d jobs gave %+v", o.name, selection.Jobs, outcome)
			}
		})
	})
}
