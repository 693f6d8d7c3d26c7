package main

import (
	"context"
	"slices"

	"github.com/baton/baton/iteration"
)

// loopOptions draws the options of a job's loop.
func (x *run) loopOptions() (options []iteration.Option) {
	d := x.args.dice("options", 0)
	x.parallel = d.oneIn(3)
	if x.parallel {
		options = append(options, iteration.Parallel(d.between(2, 4)))
		x.locked(func() { x.count(workload, "runs with a parallel loop") })
	}
	if d.oneIn(6) {
		options = append(options, iteration.CommitEveryUnit())
	}
	return options
}

// units returns the numbers of a job's units.
func (a args) units() []int {
	numbers := make([]int, a.Units)
	for i := range numbers {
		numbers[i] = i + 1
	}
	return numbers
}

// fold runs a source's units, and checks the result. The units of an unordered source may come in any order.
func fold[C any](ctx context.Context, x *run, source iteration.Source[int, C], ordered bool, rowsInUnit int64) error {
	units, got, err := iteration.Fold(ctx, x.raw, loopName, source,
		func(ctx context.Context, unit int) (int, error) { return unit, x.work(ctx, unit) },
		func(all *[]int, unit int) { *all = append(*all, unit) }, x.loopOptions()...)
	if err != nil {
		return err
	}
	if !ordered {
		slices.Sort(units)
	}
	x.verify(units, got, rowsInUnit)
	return nil
}

// countUp is the body of a job that only has to take some time.
func countUp(ctx context.Context, x *run) error {
	return fold(ctx, x, numbers(1, x.args.Units), true, 1)
}

func numbers(first, last int) iteration.Source[int, iteration.RangeCursor] {
	return iteration.Map(iteration.Range(int64(first), int64(last)), func(n int64) int { return int(n) })
}
