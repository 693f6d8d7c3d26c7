package main

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A tally is what a loop must have recorded, in rows.
type tally = iteration.Tally

// verify checks a loop that has finished. It is given the units that the loop's result holds, in its order.
func (x *run) verify(units []int, got tally, rowsInUnit int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.trusted() {
		return
	}
	var want []int
	skipped := 0
	for unit := 1; unit <= x.args.Units; unit++ {
		_, finished := x.life.finished[unit]
		switch {
		case x.life.failures[unit] > 0 && x.life.skips > 0 && !slices.Contains(units, unit) && !x.args.rejects(unit):
			skipped++
		case x.args.rejects(unit):
			x.require(noSkip, finished || x.life.failures[unit] > 0 && x.life.skips > 0, x.job, "never ran unit %d", unit)
		default:
			x.require(noSkip, finished, x.job, "never ran unit %d", unit)
			want = append(want, unit)
		}
	}
	x.require(actsOnce, skipped <= x.life.skips, x.job, "left out %d units for %d skips", skipped, x.life.skips)
	x.require(exact, slices.Equal(units, want), x.job, "has the units %v, and not %v", units, want)
	wantTally := tally{Done: rowsInUnit * int64(len(want)), Failed: rowsInUnit * int64(x.args.Units-len(want))}
	x.require(exact, got == wantTally, x.job, "counted %+v, and not %+v", got, wantTally)
	x.life.tally = &wantTally
}

// checkReports reads what a user would see of each completed loop.
func checkReports(r *round) check {
	return check{ended: func() {
		want := map[*job]tally{}
		r.eachJob(func(j *job) {
			if t := j.life(j.Generation).tally; t != nil && j.state() == worker.Completed && j.excuse() != rolledBack {
				want[j] = *t
			}
		})
		ctx, client := context.Background(), r.operator.client
		for j, t := range want {
			steps := must.Get(progress.Read(ctx, client, j.id)).Steps
			lines := must.Get(progress.Errors(ctx, client, j.id, loopName, 0, progress.MaxPage))
			i := slices.IndexFunc(steps, func(s progress.Step) bool { return s.Name == loopName })
			r.locked(func() {
				right := i >= 0 && steps[i].Done == t.Done && steps[i].Failed == t.Failed && int64(len(lines)) == t.Failed
				r.require(exact, right, j, "reports %+v with %d row errors, and not %+v", steps, len(lines), t)
			})
		}
	}}
}
