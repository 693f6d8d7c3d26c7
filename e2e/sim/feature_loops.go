package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

var (
	loop     = define[args]("loop")
	yielding = define[args]("yielding", worker.YieldAfter(250*time.Millisecond), worker.Queue(otherQueue))
)

// loops read each source between two steps. Some of their handlers drop errors.
func loops(r *round) feature {
	return feature{
		weight: 9,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, loop, betweenSteps)
			serve(p, w, yielding, betweenSteps)
		},
		produce: func(d dice, a args) {
			var csv, lines bytes.Buffer
			csv.WriteString("unit,text\n")
			for _, unit := range a.units() {
				fmt.Fprintf(&csv, "%d,\"two\nlines\"\n", unit)
				fmt.Fprintf(&lines, `{"unit":%d,"text":""}`+"\n", unit)
			}
			must.Get(r.bucket.Write(context.Background(), a.Name+".in.csv", &csv, checkpoint.WriteOptions{}))
			must.Get(r.bucket.Write(context.Background(), a.Name+".in.jsonl", &lines, checkpoint.WriteOptions{}))
			r.enqueue(pick(d, loop, loop, yielding), d, a)
		},
	}
}

func betweenSteps(ctx context.Context, x *run) error {
	d := x.args.dice("source", 0)
	source := pick(d, sources...)
	x.careless = d.oneIn(5)
	x.locked(func() { x.count(workload, "runs over "+source.name) })
	name, err := iteration.Step(ctx, x.raw, "before", func(context.Context) (string, error) { return x.args.Name, nil })
	if err != nil {
		return err
	}
	x.locked(func() { x.require(exact, name == x.args.Name, x.job, "got %q for the result of a step", name) })
	if err := source.read(ctx, x); err != nil {
		return err
	}
	return iteration.Do(ctx, x.raw, "after", func(context.Context) error { return nil })
}

type row struct {
	Unit int    `csv:"unit" json:"unit"`
	Text string `csv:"text" json:"text"`
}

func unitOf(r row) int { return r.Unit }

func itself(unit int) int { return unit }

// sources all give a job's units, each in its own way.
var sources = []struct {
	name string
	read func(context.Context, *run) error
}{
	{"Range", countUp},
	{"Slice", func(ctx context.Context, x *run) error { return fold(ctx, x, iteration.Slice(x.args.units()), true, 1) }},
	{"Pages", func(ctx context.Context, x *run) error { return fold(ctx, x, iteration.Pages(x.args.page), true, 1) }},
	{"KeyedPages", func(ctx context.Context, x *run) error {
		return fold(ctx, x, iteration.KeyedPages(x.args.page, itself), true, 1)
	}},
	{"Filter", func(ctx context.Context, x *run) error {
		even := iteration.Filter(numbers(1, 2*x.args.Units+1), func(n int) bool { return n%2 == 0 })
		return fold(ctx, x, iteration.Map(even, func(n int) int { return n / 2 }), true, 1)
	}},
	{"Batches", func(ctx context.Context, x *run) error {
		pairs := iteration.Batches(numbers(1, 2*x.args.Units), 2)
		return fold(ctx, x, iteration.Map(pairs, func(pair []int) int { return pair[1] / 2 }), true, 2)
	}},
	{"Nested", func(ctx context.Context, x *run) error {
		return fold(ctx, x, iteration.Nested(numbers(0, (x.args.Units-1)/3), itself, func(group int) iteration.Source[int, iteration.SliceCursor] {
			return iteration.Slice(x.args.units()[3*group : min(3*group+3, x.args.Units)])
		}), true, 1)
	}},
	{"Unprocessed", func(ctx context.Context, x *run) error {
		return fold(ctx, x, iteration.Unprocessed(numbers(1, x.args.Units), progress.IDs[int](x.raw, "done"), itself), true, 1)
	}},
	{"CSV", func(ctx context.Context, x *run) error {
		return fold(ctx, x, iteration.Map(iteration.CSV[row](x.store(), x.args.Name+".in.csv"), unitOf), true, 1)
	}},
	{"JSONLines", func(ctx context.Context, x *run) error {
		return fold(ctx, x, iteration.Map(iteration.JSONLines[row](x.store(), x.args.Name+".in.jsonl"), unitOf), true, 1)
	}},
}

func (a args) page(_ context.Context, token string) (units []int, next string, err error) {
	from, _ := strconv.Atoi(token) // the first is empty
	if from+4 < a.Units {
		return a.units()[from : from+4], strconv.Itoa(from + 4), nil
	}
	return a.units()[from:], "", nil
}
