package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

var impatientParent = define[args]("impatient parent")

const joinWithin = 300 * time.Millisecond

// A join is what one life of a parent has decided at its deadlines, and been told.
type join struct {
	cancels bool
	joined  *progress.Joined
}

type joins map[*life]join

// joinsWithDeadlines wait on once or not at all, and then cancel their unfinished children or go on without them.
func joinsWithDeadlines(r *round) feature {
	js := joins{}
	return feature{
		weight:  3,
		handle:  func(p *process, w *worker.Worker) { serve(p, w, impatientParent, js.fanOut) },
		produce: func(d dice, a args) { r.enqueue(impatientParent, d, a.asParent(d)) },
		check: check{
			cancels: func(j *job) bool {
				return j.inLine(func(j *job) bool { return j.parent != nil && js[j.parent.life(j.args.ParentGeneration)].cancels })
			},
			settled: func() {
				r.eachJob(func(j *job) {
					if j.kind == impatientParent.Name() && j.state() == worker.Waiting {
						r.require(jobsEnd, js[j.life(j.Generation)].cancels, j, "waits past its deadline")
					}
				})
			},
		},
	}
}

func (js joins) fanOut(ctx context.Context, x *run) error {
	options := []iteration.Option{iteration.Deadline(joinWithin, func(ctx context.Context, overdue iteration.Overdue) (iteration.Decision, error) {
		return js.decide(ctx, x, overdue), nil
	})}
	if limit := x.args.maxOutstanding(); limit > 0 {
		options = append(options, iteration.MaxOutstanding(limit))
	}
	joined, err := iteration.FanOut(ctx, x.raw, loopName, numbers(1, x.args.Units), x.describeChild, options...)
	if err == nil {
		x.locked(func() { js.verify(x, joined) })
	}
	return err
}

func (js joins) decide(ctx context.Context, x *run, overdue iteration.Overdue) iteration.Decision {
	var asked []*job
	x.locked(func() { asked = x.job.childrenOf(x.claim.generation) })
	var listed []*worker.Status
	read := true
	for child, err := range progress.Unfinished(ctx, x.raw.Client(), x.raw.ID, loopName) {
		listed, read = append(listed, child), err == nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if read && x.trusted() {
		x.verifyUnfinished(asked, listed)
		waited := time.Since(x.job.claims[0].began) + 2*time.Millisecond // Redis counts whole ones
		x.require(limits, waited >= time.Duration(1+overdue.Extensions)*joinWithin, x.job, "met deadline %d after %v", 1+overdue.Extensions, waited)
	}
	d := x.args.dice("decision", 0)
	switch {
	case overdue.Extensions < d.IntN(2):
		x.count(workload, "joins that wait on")
		return iteration.WaitOn(joinWithin)
	case d.oneIn(2):
		x.count(workload, "joins that go on")
		return iteration.GoOn()
	}
	x.count(workload, "joins that cancel")
	js[x.life] = join{cancels: true, joined: js[x.life].joined}
	return iteration.CancelRest()
}

// verifyUnfinished requires that each child which has not ended is listed, and with its own item.
func (x *run) verifyUnfinished(children []*job, listed []*worker.Status) {
	for _, child := range children {
		found := slices.ContainsFunc(listed, func(status *worker.Status) bool { return status.ID == child.id })
		x.require(exactlyOnce, found || len(child.endings) > 0, x.job, "was not told that %s is unfinished", child)
	}
	for _, status := range listed {
		var a args
		named := status.Item != nil && json.Unmarshal(status.Item.Args, &a) == nil && a.Name == x.childName(int(status.Item.Number))
		x.require(exactlyOnce, named, x.job, "lists the child %s as %s", status.ID, fmt.Sprint(status.Item))
	}
}

func (js joins) verify(x *run, got progress.Joined) {
	if !x.trusted() {
		return
	}
	j := js[x.life]
	x.require(exactlyOnce, j.joined == nil || *j.joined == got, x.job, "joined %+v, and earlier %+v", got, j.joined)
	js[x.life] = join{j.cancels, &got}
	open := slices.DeleteFunc(x.job.childrenOf(x.claim.generation), func(child *job) bool { return len(child.endings) > 0 })
	x.require(exactlyOnce, int64(len(open)) <= got.Unfinished, x.job, "joined %+v before %s had ended", got, open)
	x.require(exact, got.Completed+got.Dead+got.Cancelled+got.Unfinished == got.Started, x.job, "joined %+v, which does not add up", got)
	if got.Unfinished == 0 && !got.Unstarted && !j.cancels {
		x.verifyJoin(got)
	}
}
