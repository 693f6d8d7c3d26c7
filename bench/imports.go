package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var (
	importRows    = flag.Int("import-rows", 1_000_000, "rows in the file of the import comparisons")
	importColumns = flag.Int("import-columns", 8, "its columns; typed rows take the first 8")
)

func init() {
	bare := contender{"encoding/csv", func(t *trial) (float64, error) {
		return onStaffFile(t, func(f staffFile) (float64, error) {
			took, err := f.parseBare(f.rows)
			return float64(f.rows) / took.Seconds(), err
		})
	}}
	register(comparison{
		name: "import-cells", work: "CSV rows as cells, with commits, against a bare loop", unit: "rows/s", target: 0.65,
		contenders: []contender{{baton, importRate(func(cells []string) int { return len(cells[0]) })}, bare},
	}, comparison{
		name: "import-typed", work: "CSV rows as structs, with commits, against a bare loop", unit: "rows/s", target: 0.4,
		contenders: []contender{{baton, importRate(func(e staffRow) int { return len(e.Email) })}, bare},
	}, comparison{
		name: "import-resume", work: "first row after a resume at 90%, against parsing up to there", unit: "ms",
		lowerIsBetter: true, target: 100,
		contenders: []contender{{baton, importResume}, {"encoding/csv", func(t *trial) (float64, error) {
			return onStaffFile(t, func(f staffFile) (float64, error) {
				took, err := f.parseBare(f.rows * 9 / 10)
				return took.Seconds() * 1000, err
			})
		}}},
	})
}

type staffRow struct {
	Email      string
	ID         int
	Name       string
	Department string
	Salary     float64
	HiredOn    time.Time
	Active     bool
	Note       string
}

// A staffFile has accents, other scripts, quotes and empty cells, as a real one does.
type staffFile struct {
	dir        string
	rows       int
	emailBytes int // what reading the first column of every row adds up to
}

const staffFileName = "staff.csv"

func onStaffFile(t *trial, measure func(staffFile) (float64, error)) (_ float64, err error) {
	f := staffFile{rows: t.size(*importRows)}
	if f.dir, err = t.tempDir(); err != nil {
		return 0, err
	}
	file, err := os.Create(filepath.Join(f.dir, staffFileName))
	if err != nil {
		return 0, err
	}
	names := []string{"Aiko Sato", "Zoë Müller", "김민준", "José O'Neil", "山田 花子", "Farid Okafor"}
	departments := []string{"Sales", "R&D", "Operations", "People", "Finance"}
	notes := []string{"", "part-time, mornings", "on leave", `said "call first"`, "remote", "", "mentor"}
	cells := []string{"email", "id", "name", "department", "salary", "hired_on", "active", "note"}
	for len(cells) < *importColumns {
		cells = append(cells, "extra_"+strconv.Itoa(len(cells)))
	}
	w := csv.NewWriter(file)
	_ = w.Write(cells) // Error reports it
	for n := range f.rows {
		id, mixed := strconv.Itoa(n), n*7919%100_003
		copy(cells, []string{
			"user" + id + "@example.com", id, names[mixed%len(names)], departments[mixed%len(departments)],
			strconv.Itoa(20_000+mixed) + ".50", time.Unix(int64(mixed)*17_000, 0).UTC().Format(time.DateOnly),
			strconv.FormatBool(mixed%9 > 0), notes[mixed%len(notes)],
		})
		for i := 8; i < len(cells); i++ {
			cells[i] = cells[1+(mixed+i)%7]
		}
		f.emailBytes += len(cells[0])
		_ = w.Write(cells)
	}
	w.Flush()
	if err := errors.Join(w.Error(), file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return measure(f)
}

func (f staffFile) parseBare(rows int) (time.Duration, error) {
	start := time.Now()
	file, err := os.Open(filepath.Join(f.dir, staffFileName))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	r := csv.NewReader(bufio.NewReaderSize(file, 64<<10))
	r.ReuseRecord = true
	for range 1 + rows {
		if _, err := r.Read(); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

var importJob = worker.Define[struct{}]("bench.import", worker.MaxAttempts(1))

// enqueueImport returns a function that runs the job once, on a new worker. The handler's stop is SIGTERM.
func enqueueImport(t *trial) (run func(handle func(ctx context.Context, job worker.AnyJob, stop func()) error) error, err error) {
	rdb, err := t.redis()
	if err != nil {
		return nil, err
	}
	client, err := worker.NewClient(rdb)
	if err != nil {
		return nil, err
	}
	_, err = importJob.Enqueue(t.ctx, client, struct{}{})
	return func(handle func(context.Context, worker.AnyJob, func()) error) (err error) {
		working, stop := context.WithCancel(t.ctx)
		defer stop()
		w := worker.New(client, worker.Config{Logger: errorsOnly})
		importJob.Handle(w, func(ctx context.Context, job *worker.Job[struct{}]) error {
			defer stop()
			err = handle(ctx, job, stop)
			return err
		})
		runErr := w.Run(working)
		return errors.Join(runErr, err)
	}, err
}

func importRate[T any](emailLength func(T) int) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		return onStaffFile(t, func(f staffFile) (rate float64, err error) {
			run, err := enqueueImport(t)
			if err != nil {
				return 0, err
			}
			err = run(func(ctx context.Context, job worker.AnyJob, _ func()) error {
				start, sum := time.Now(), 0
				tally, err := iteration.Each(ctx, job, "rows", iteration.CSV[T](checkpoint.Dir(f.dir), staffFileName), func(_ context.Context, row T) error {
					sum += emailLength(row)
					return nil
				})
				rate = float64(f.rows) / time.Since(start).Seconds()
				if err == nil && (tally.Done != int64(f.rows) || sum != f.emailBytes) {
					err = fmt.Errorf("imported %+v of %d rows, with %d of %d bytes", tally, f.rows, sum, f.emailBytes)
				}
				return err
			})
			return rate, err
		})
	}
}

// importResume times a resumed handler from its start to its first row.
func importResume(t *trial) (float64, error) {
	return onStaffFile(t, func(f staffFile) (float64, error) {
		run, err := enqueueImport(t)
		if err != nil {
			return 0, err
		}
		rows := iteration.CSV[staffRow](checkpoint.Dir(f.dir), staffFileName)
		next := 0
		var took time.Duration
		handle := func(ctx context.Context, job worker.AnyJob, stop func()) error {
			start, first := time.Now(), next
			_, err := iteration.Each(ctx, job, "rows", rows, func(_ context.Context, row staffRow) error {
				if row.ID != next {
					return fmt.Errorf("got row %d, want %d", row.ID, next)
				}
				if next == first {
					took = time.Since(start)
				}
				next++
				if next == f.rows*9/10 {
					stop()
					time.Sleep(50 * time.Millisecond) // for the worker to notice
				}
				return nil
			})
			return err
		}
		if err := run(handle); !errors.Is(err, worker.ErrInterrupted) {
			return 0, errors.Join(errors.New("the first run was not interrupted"), err)
		}
		err = run(handle)
		return took.Seconds() * 1000, err
	})
}
