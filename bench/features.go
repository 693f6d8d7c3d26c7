package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// These time what an application does around its imports, and the work that is too small to hide a fixed cost.
func init() {
	cost := func(name, work, unit string, measure func(rig) (float64, error)) comparison {
		return comparison{name: name, work: work, unit: unit, lowerIsBetter: true, contenders: alone(measure)}
	}
	register(
		cost("read-small", "opening a CSV file of 20 rows, and reading them as structs", "µs", readSmall),
		cost("preview", "the first ten rows of a CSV file of 50,000", "ms", previewTime),
		cost("keyed", "a loop over a million elements with integer keys", "ns/unit", keyedCost),
		cost("report-children", "the report of 2,000 children that each have a row error", "ms", childrenReport),
	)
}

func employeeTable(r rig, rows int) (*iteration.TableFile[employee], error) {
	file := employeeFile{Rows: rows}
	err := file.write(r.trial)
	return iteration.CSV[employee](checkpoint.Dir(file.Dir), employeeFileName), err
}

func readSmall(r rig) (float64, error) {
	const rows = 20
	file, err := employeeTable(r, rows)
	n, read, start := r.size(10_000), 0, time.Now()
	for i := 0; i < n && err == nil; i++ {
		err = file.Scan(r.ctx, nil, func(item iteration.Item[employee, iteration.TableCursor]) bool {
			if item.Problems == nil {
				read++
			}
			return true
		})
	}
	if err == nil && read != n*rows {
		err = fmt.Errorf("read %d of %d rows", read, n*rows)
	}
	return 1000 * milliseconds(time.Since(start)) / float64(n), err
}

func previewTime(r rig) (float64, error) {
	file, err := employeeTable(r, r.size(50_000))
	if err != nil {
		return 0, err
	}
	start := time.Now()
	preview, err := file.Preview(r.ctx, 10)
	if err == nil && len(preview.Rows) != 10 {
		err = fmt.Errorf("the preview has %d rows", len(preview.Rows))
	}
	return milliseconds(time.Since(start)), err
}

func keyedCost(r rig) (float64, error) {
	values, ran := make([]int, r.size(1_000_000)), 0
	for i := range values {
		values[i] = 7 * i
	}
	took, err := r.timeJob(func(ctx context.Context, job *bareJob) error {
		list := iteration.Keyed(values, func(value int) int { return value })
		_, err := iteration.Each(ctx, job, "loop", list, func(context.Context, int) error { ran++; return nil })
		return err
	})
	if err == nil && ran != len(values) {
		err = fmt.Errorf("%d of %d units ran", ran, len(values))
	}
	return float64(took) / float64(len(values)), err
}

func childrenReport(r rig) (float64, error) {
	n := r.size(2000)
	parent, child := worker.Define[struct{}]("parent"), worker.Define[struct{}]("child")
	r.work(worker.Config{}, func(w *worker.Worker) {
		parent.Handle(w, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, int64(n)), func(context.Context, int64) (worker.Child, error) {
				return child.Child(struct{}{}), nil
			})
			return err
		})
		child.Handle(w, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 1), func(context.Context, int64) error {
				return iteration.Reject(errors.New("the row is wrong"))
			})
			return err
		})
	})
	id, err := parent.Enqueue(r.ctx, r.client, struct{}{})
	if err == nil {
		_, err = r.awaitCompleted(id)
	}
	if err != nil {
		return 0, err
	}
	var report bytes.Buffer
	start := time.Now()
	err = admin.New(r.client).WriteReport(r.ctx, &report, id)
	took := time.Since(start)
	if listed := bytes.Count(report.Bytes(), []byte("the row is wrong")); err == nil && listed != n {
		err = fmt.Errorf("the report has %d of %d errors", listed, n)
	}
	return milliseconds(took), err
}
