package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

var (
	parent      = define[args]("parent")
	uniqueChild = define[args]("unique child", worker.Unique(worker.UntilEnded, "name"), worker.Queue(otherQueue))
)

// families fan out up to three deep, to children of many kinds.
func families(r *round) feature {
	return feature{
		weight: 4,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, parent, fanOut)
			serve(p, w, uniqueChild, countUp)
		},
		produce: func(d dice, a args) { r.enqueue(parent, d, a.asParent(d)) },
		check: check{changed: func(ch *change) {
			j := ch.job
			if !ch.created || j.parent == nil {
				return
			}
			siblings := j.parent.childrenOf(j.args.ParentGeneration)
			twin := slices.ContainsFunc(siblings, func(other *job) bool { return other != j && other.args.Name == j.args.Name })
			r.require(exactlyOnce, !twin, j, "was started twice")
			if limit := j.parent.args.maxOutstanding(); limit > 0 {
				open := slices.DeleteFunc(siblings, func(other *job) bool { return len(other.endings) > 0 })
				r.require(limits, len(open) <= limit, j, "is one of %d outstanding children, and %d are allowed", len(open), limit)
			}
		}},
	}
}

func (a args) asParent(d dice) args {
	a.Units, a.Pace, a.Broken = d.between(2, 4), pick(d, time.Millisecond, 20*time.Millisecond), 0
	if d.oneIn(3) {
		a.Broken = a.Units // it dies with children
	}
	return a
}

func (a args) maxOutstanding() int { return pick(a.dice("outstanding", 0), 0, 0, 2) }

func (j *job) childrenOf(generation int) []*job {
	return slices.DeleteFunc(slices.Clone(j.children), func(child *job) bool { return child.args.ParentGeneration != generation })
}

func (x *run) childName(unit int) string { return fmt.Sprint(x.args.Name, "/", unit) }

func (x *run) child(unit int) worker.Child {
	d := x.args.dice("child", unit)
	a, kind := newArgs(d, x.childName(unit)), pick(d, plain, uniqueChild, uniqueChild, limited, finalised, export)
	a.Units, a.ParentGeneration = min(a.Units, 5), x.claim.generation
	if depth := strings.Count(a.Name, "/"); depth < 3 && d.oneIn(depth+1) {
		a, kind = a.asParent(d), parent
	}
	if kind == uniqueChild {
		a.Pace = max(a.Pace, 100*time.Millisecond)
	}
	options := anyOptions(d, &a)
	x.locked(func() {
		x.expect(a)
		x.count(workload, fmt.Sprint("children at depth ", strings.Count(a.Name, "/")))
	})
	return kind.Child(a, options...)
}

func (x *run) describeChild(ctx context.Context, unit int) (worker.Child, error) {
	if err := x.work(ctx, unit); err != nil {
		return worker.Child{}, err
	}
	return x.child(unit), nil
}

func fanOut(ctx context.Context, x *run) error {
	options := []iteration.Option{iteration.MaxOutstanding(x.args.maxOutstanding())}
	if x.args.maxOutstanding() == 0 {
		options = x.loopOptions() // which may be parallel, and so cannot have that
	}
	joined, err := iteration.FanOut(ctx, x.raw, loopName, numbers(1, x.args.Units), x.describeChild, options...)
	if err == nil {
		x.locked(func() { x.verifyJoin(joined) })
	}
	return err
}

// verifyJoin compares a join with how each child first ended.
func (x *run) verifyJoin(got progress.Joined) {
	if !x.trusted() {
		return
	}
	children := x.job.childrenOf(x.claim.generation)
	endings := map[worker.State]int64{}
	var skipped, dropped int64
	for _, unit := range x.args.units() {
		i := slices.IndexFunc(children, func(child *job) bool { return child.args.Name == x.childName(unit) })
		switch {
		case x.args.rejects(unit):
		case i >= 0:
			x.require(exactlyOnce, len(children[i].endings) > 0, x.job, "joined before %s had ended", children[i])
			if len(children[i].endings) > 0 {
				endings[children[i].endings[0]]++
			}
		case x.life.failures[unit] > 0 && x.life.skips > 0:
			skipped++
		default:
			dropped++
			x.require(noSkip, x.mayBeTwin(unit), x.job, "never started its child %d", unit)
		}
	}
	// A unit that failed once has no child if it was skipped, or if its child was a twin.
	started := int64(len(children)) + dropped
	want := progress.Joined{Started: min(max(got.Started, started), started+skipped), Completed: endings[worker.Completed], Dead: endings[worker.Dead]}
	want.Cancelled = want.Started - want.Completed - want.Dead
	// A child that is deleted before its parent has heard how it ended counts as cancelled.
	erased := slices.ContainsFunc(children, x.isErased) && got.Started == want.Started && got.Completed <= want.Completed && got.Dead <= want.Dead
	x.require(exactlyOnce, got == want || erased, x.job, "joined %+v, and not %+v, of %s", got, want, children)
	x.require(exact, got.Completed+got.Dead+got.Cancelled == got.Started, x.job, "joined %+v, which does not add up", got)
}

// mayBeTwin reports whether a unique child had a twin with a right to its key: one in a family that an operator
// has brought back, or that has replaced this one.
func (x *run) mayBeTwin(unit int) bool {
	detached := func(j *job) bool { return j.detached }
	return slices.ContainsFunc(x.jobs, func(twin *job) bool {
		return twin.kind == uniqueChild.Name() && twin.args.Name == x.childName(unit) &&
			(twin.inLine(detached) || x.job.inLine(detached) || x.job.lostAncestor() != nil || x.job.excuse() == rolledBack)
	})
}
