package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

const spillEvery = 200 * time.Millisecond

var export = define[args]("export")

// exports write two lines for each unit, in several segments.
func exports(r *round) feature {
	return feature{
		weight:  5,
		handle:  func(p *process, w *worker.Worker) { serve(p, w, export, writeFile) },
		produce: func(d dice, a args) { r.enqueue(export, d, a) },
	}
}

func writeFile(ctx context.Context, x *run) error {
	x.exports = true
	to := iteration.Destination{Bucket: x.store(), Name: fmt.Sprint(x.raw.ID, ".", x.claim.generation, ".csv"), SpillEvery: spillEvery}
	if x.args.Seed%8 == 0 {
		to.Name += ".gz"
	}
	exported, err := iteration.Export(ctx, x.raw, loopName, numbers(1, x.args.Units), to,
		func(ctx context.Context, unit int, out *iteration.Output[row]) error {
			if err := out.Write(row{unit, "before"}); err != nil { // a unit that fails must leave no line
				return err
			}
			if err := x.work(ctx, unit); err != nil {
				return err
			}
			return out.Write(row{unit, "after"})
		}, x.loopOptions()...)
	if err != nil {
		return err
	}
	file, _ := x.bucket.get(to.Name)
	text := unpack(file)
	want, units := "unit,text\n", []int(nil)
	for line := range strings.Lines(text) {
		if number, ok := strings.CutSuffix(line, ",before\n"); ok {
			unit, _ := strconv.Atoi(number)
			want, units = want+fmt.Sprintf("%d,before\n%[1]d,after\n", unit), append(units, unit)
		}
	}
	x.locked(func() {
		x.require(exact, text == want && exported.Size == file.Size, x.job, "exported %q, and says that it has %d bytes", text, exported.Size)
	})
	x.verify(units, exported.Tally, 1)
	return nil
}

// unpack returns a file's text, or what is wrong with it.
func unpack(file object) string {
	content := file.content
	if strings.HasSuffix(file.Name, ".gz") {
		reader, err := gzip.NewReader(bytes.NewReader(content))
		if err == nil {
			content, err = io.ReadAll(reader)
		}
		if err != nil {
			return err.Error()
		}
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}
