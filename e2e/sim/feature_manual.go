package main

import (
	"context"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

var handWritten = define[args]("hand-written")

// handWrittenLoops keep a set of IDs and a counter, and say themselves where a unit ends.
func handWrittenLoops(r *round) feature {
	return feature{
		weight:  2,
		handle:  func(p *process, w *worker.Worker) { serve(p, w, handWritten, byHand) },
		produce: func(d dice, a args) { r.enqueue(handWritten, d, a) },
	}
}

func byHand(ctx context.Context, x *run) error {
	done, rows := progress.IDs[int](x.raw, "done"), progress.Rows(x.raw, loopName)
	todo, err := done.Missing(ctx, x.args.units())
	if err != nil {
		return err
	}
	for _, unit := range todo {
		switch err := x.work(ctx, unit); {
		case err == nil:
			rows.Done(ctx, 1)
		case x.hasFinished(unit):
			rows.Fail(ctx, int64(unit), progress.RowError{Message: "the row is wrong"})
		default:
			return err
		}
		done.Add(ctx, unit)
		if err := x.raw.Boundary(ctx); err != nil {
			return err
		}
	}
	// It has no result to check, but checkReports reads its counts.
	var units []int
	for _, unit := range x.args.units() {
		if !x.args.rejects(unit) {
			units = append(units, unit)
		}
	}
	x.verify(units, tally{Done: int64(len(units)), Failed: int64(x.args.Units - len(units))}, 1)
	return nil
}

func (x *run) hasFinished(unit int) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.life.finished[unit].run == x
}
