package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var workbookRows = flag.Int("xlsx-rows", 1_000_000, "rows in the workbook comparisons, up to 1,048,575")

const workbookName = "staff.xlsx"

func init() {
	importers := map[string]workbookWork{baton: importWorkbook, "excelize": importWithExcelize}
	exporters := map[string]workbookWork{baton: exportWorkbook, "excelize": exportWithExcelize}
	in := comparison{name: "import-xlsx", work: "a workbook of 8 typed columns, with shared strings, as structs", unit: "rows/s", target: 5}
	out := comparison{name: "export-xlsx", work: "structs of 8 typed columns to a workbook in a local store", unit: "rows/s", target: 5}
	for _, who := range []string{baton, "excelize"} {
		in.contenders = append(in.contenders, contender{who, measureWorkbookImport(asChild("import-xlsx "+who, importers[who]))})
		out.contenders = append(out.contenders, contender{who, measureWorkbookExport(asChild("export-xlsx "+who, exporters[who]))})
	}
	register(in, out)
}

type sheetRow struct {
	ID         int64
	Name       string
	Email      string
	Department string
	Salary     float64
	Hired      time.Time
	Active     bool
	Level      int
}

var sheetHeader = []string{"ID", "Name", "Email", "Department", "Salary", "Hired", "Active", "Level"}

// sheetRowAt gives every row an address of its own, so the shared strings grow with the rows.
func sheetRowAt(id int64) sheetRow {
	p := payslipAt(id)
	cents := int64(p.Salary)*100 + id%100
	return sheetRow{id, p.Name, strconv.FormatInt(id, 36) + p.Email, p.Department, float64(cents) / 100, p.Hired, p.Active, int(id % 12)}
}

// A digest depends on every cell of the rows that were added, and on their order.
type digest uint64

func (d *digest) add(r sheetRow) {
	text := func(s string) uint64 { return uint64(len(s))<<8 | uint64(s[0]) }
	for _, n := range [...]uint64{
		uint64(r.ID), text(r.Name), text(r.Email), text(r.Department), math.Float64bits(r.Salary), uint64(r.Hired.Unix()),
		text(strconv.FormatBool(r.Active)), uint64(r.Level),
	} {
		*d = *d*1_000_003 + digest(n)
	}
}

func (d digest) check(rows int) error {
	var want digest
	for id := range int64(rows) {
		want.add(sheetRowAt(id + 1))
	}
	if d != want {
		return errors.New("the rows are not those of the workbook")
	}
	return nil
}

// A workbookTask is what a contender is given.
type workbookTask struct {
	Redis, Dir string
	Rows       int
}

type workbookResult struct {
	Took   time.Duration
	Digest digest // of the rows that were read
	Memory uint64
}

type workbookWork func(workbookTask) (workbookResult, error)

// asChild makes work run in a process of its own, so that the memory is its alone.
func asChild(name string, work workbookWork) func(*trial, workbookTask) (workbookResult, error) {
	children[name] = func(args []string) error {
		var task workbookTask
		if err := json.Unmarshal([]byte(args[0]), &task); err != nil {
			return err
		}
		result, err := work(task)
		if err != nil {
			return err
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		result.Memory = memory.Sys // which never falls
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	return func(t *trial, task workbookTask) (result workbookResult, err error) {
		if work == nil {
			return result, fmt.Errorf("built with the tag nopeers: %w", testenv.ErrNotInstalled)
		}
		addr, err := serveRedis(t)
		if err != nil {
			return result, err
		}
		task.Redis = "redis://" + addr
		encoded, _ := json.Marshal(task) // only numbers and text
		process, err := t.start(child(name, string(encoded)), "}\n")
		if err != nil {
			return result, err
		}
		err = json.Unmarshal([]byte(process.Output()), &result)
		t.note = fmt.Sprintf("peak memory %d MiB", result.Memory>>20)
		return result, err
	}
}

func newWorkbookTask(t *trial) (task workbookTask, err error) {
	task.Rows = t.size(*workbookRows)
	if task.Rows < 1 || task.Rows > 1_048_575 {
		return task, errors.New("-xlsx-rows must be from 1 to 1,048,575, which one sheet holds")
	}
	task.Dir, err = t.tempDir()
	return task, err
}

func measureWorkbookImport(run func(*trial, workbookTask) (workbookResult, error)) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		task, err := newWorkbookTask(t)
		if err != nil {
			return 0, err
		}
		if err := saveAsExcelDoes(task); err != nil {
			return 0, err
		}
		result, err := run(t, task)
		if err != nil {
			return 0, err
		}
		return float64(task.Rows) / result.Took.Seconds(), result.Digest.check(task.Rows)
	}
}

func measureWorkbookExport(run func(*trial, workbookTask) (workbookResult, error)) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		task, err := newWorkbookTask(t)
		if err != nil {
			return 0, err
		}
		result, err := run(t, task)
		if err != nil {
			return 0, err
		}
		return float64(task.Rows) / result.Took.Seconds(), checkWorkbook(t.ctx, task)
	}
}

func checkWorkbook(ctx context.Context, task workbookTask) error {
	bucket := checkpoint.Dir(task.Dir)
	object, err := bucket.Stat(ctx, workbookName)
	if err != nil {
		return err
	}
	book, err := xlsxread.Open(ctx, bucket, object, xlsxread.Limits{})
	if err != nil {
		return err
	}
	defer book.Close()
	rows, err := book.Rows("", 1)
	if err != nil {
		return err
	}
	for sum := digest(0); ; {
		row, err := rows.Next()
		c := row.Cells
		switch {
		case errors.Is(err, io.EOF):
			return sum.check(task.Rows)
		case err != nil:
			return err
		case len(c) != len(sheetHeader):
			return fmt.Errorf("row %d is %v", row.Number, c)
		}
		sum.add(sheetRow{int64(c[0].Number), c[1].Text, c[2].Text, c[3].Text, c[4].Number, c[5].Time, c[6].Number == 1, int(c[7].Number)})
	}
}

var workbookJob = worker.Define[struct{}]("bench.workbook", worker.MaxAttempts(1))

// timeJob times a job from its enqueue until it is known to have completed.
func timeJob(url string, handle func(context.Context, *worker.Job[struct{}]) error) (time.Duration, error) {
	ctx, stop := context.WithTimeout(context.Background(), trialTimeout)
	defer stop()
	client, err := worker.Connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	w := worker.New(client, worker.Config{Logger: errorsOnly})
	workbookJob.Handle(w, handle)
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()

	start := time.Now()
	var status *worker.Status
	id, err := workbookJob.Enqueue(ctx, client, struct{}{})
	if err == nil {
		status, err = client.Wait(ctx, id)
	}
	took := time.Since(start)
	if err == nil && status.State != worker.Completed {
		err = errors.New(status.Error)
	}
	stop()
	return took, errors.Join(err, <-stopped)
}

func importWorkbook(task workbookTask) (result workbookResult, err error) {
	result.Took, err = timeJob(task.Redis, func(ctx context.Context, job *worker.Job[struct{}]) error {
		rows := iteration.Table[sheetRow](checkpoint.Dir(task.Dir), workbookName)
		_, err := iteration.Each(ctx, job, "rows", rows, func(_ context.Context, row sheetRow) error {
			result.Digest.add(row)
			return nil
		})
		return err
	})
	return result, err
}

func exportWorkbook(task workbookTask) (result workbookResult, err error) {
	payslips() // made up before the clock starts
	result.Took, err = timeJob(task.Redis, func(ctx context.Context, job *worker.Job[struct{}]) error {
		to := iteration.Destination{Bucket: checkpoint.Dir(task.Dir), Name: workbookName}
		_, err := iteration.Export(ctx, job, "rows", iteration.Range(1, int64(task.Rows)), to,
			func(_ context.Context, id int64, out *iteration.Output[sheetRow]) error {
				return out.Write(sheetRowAt(id))
			})
		return err
	})
	return result, err
}
