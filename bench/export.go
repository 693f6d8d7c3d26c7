package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func init() {
	const plain = "encoding/csv + gzip"
	for name, rows := range map[string]int{"export-gzip": 1_000_000, "export-gzip-10m": 10_000_000} {
		speed := func(rows int, took time.Duration, _ int64) float64 { return float64(rows) / took.Seconds() }
		register(comparison{
			name: name, work: fmt.Sprintf("%d million structs to a gzip CSV file in a local store", rows/1e6), unit: "rows/s", target: 4.5,
			contenders: []contender{{baton, measureExport(rows, exportWithBaton, speed)}, {plain, measureExport(rows, exportPlainly, speed)}},
		})
	}
	size := func(rows int, _ time.Duration, size int64) float64 { return float64(size) / float64(rows) }
	register(comparison{
		name: "export-gzip-size", work: "the size of that file", unit: "bytes/row", lowerIsBetter: true, target: 1 / 1.15,
		contenders: []contender{{baton, measureExport(200_000, exportWithBaton, size)}, {plain, measureExport(200_000, exportPlainly, size)}},
	}, comparison{
		name: "export-resume", work: "stop an export at 1 GB of CSV, until another worker writes the next row", unit: "ms", lowerIsBetter: true, target: 0.5,
		contenders: []contender{{baton, stopAndResume(1e9)}, {"the same at 10 MB", stopAndResume(10e6)}},
	})
}

type payslip struct {
	ID         int64 `csv:"Number"`
	Name       string
	Email      string
	Department string
	Salary     int
	Hired      time.Time `layout:"2006-01-02"`
	Active     bool
}

// payslips repeat, but for their IDs, at a distance far beyond the reach of gzip.
var payslips = sync.OnceValue(func() []payslip {
	random := rand.New(rand.NewPCG(1, 1))
	words := func(n int) (all []string) {
		for range n {
			var word []byte
			for range 2 + random.IntN(3) {
				word = append(word, "bdfghklmnprstvwz"[random.IntN(16)], "aeiou"[random.IntN(5)])
			}
			all = append(all, string(word))
		}
		return all
	}
	given, family := words(200), words(2000)
	departments := []string{"Engineering", "Sales", "Support", "Finance", "Research, Europe", "Operations"}
	rows := make([]payslip, 1<<16)
	for i := range rows {
		first, last := given[random.IntN(len(given))], family[random.IntN(len(family))]
		rows[i] = payslip{
			Name: first + " " + last, Email: first + "." + last + "@example.com", Department: departments[random.IntN(len(departments))],
			Salary: 30_000 + 100*random.IntN(900), Hired: time.Date(2000, 1, random.IntN(9000), 0, 0, 0, 0, time.UTC), Active: random.IntN(10) > 0,
		}
	}
	return rows
})

func payslipAt(id int64) payslip {
	row := payslips()[uint16(id)]
	row.ID = id
	return row
}

func writePayslips(w io.Writer, rows int) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"Number", "Name", "Email", "Department", "Salary", "Hired", "Active"}) // out.Error has it
	for id := range int64(rows) {
		p := payslipAt(id + 1)
		_ = out.Write([]string{
			strconv.FormatInt(p.ID, 10), p.Name, p.Email, p.Department, strconv.Itoa(p.Salary), p.Hired.Format(time.DateOnly), strconv.FormatBool(p.Active),
		})
	}
	out.Flush()
	return out.Error()
}

const exportName = "payslips.csv.gz"

// An exporter writes exportName to the bucket, and says how long that took.
type exporter func(t *trial, bucket checkpoint.Bucket, rows int) (time.Duration, error)

func measureExport(rows int, export exporter, figure func(rows int, took time.Duration, size int64) float64) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		rows := t.size(rows)
		payslips() // made before the clock starts
		dir, err := t.tempDir()
		if err != nil {
			return 0, err
		}
		took, err := export(t, checkpoint.Dir(dir), rows)
		if err != nil {
			return 0, err
		}
		size, err := checkExport(t, checkpoint.Dir(dir), rows)
		return figure(rows, took, size), err
	}
}

// checkExport reads the file back, and returns its size.
func checkExport(t *trial, bucket checkpoint.Bucket, rows int) (int64, error) {
	want, got := crc32.NewIEEE(), crc32.NewIEEE()
	obj, err := bucket.Stat(t.ctx, exportName)
	if err := errors.Join(err, writePayslips(want, rows)); err != nil {
		return 0, err
	}
	stored, err := bucket.Read(t.ctx, obj, 0)
	if err != nil {
		return 0, err
	}
	defer stored.Close()
	content, err := gzip.NewReader(stored)
	if err != nil {
		return 0, err
	}
	if _, err := io.Copy(got, content); err != nil || got.Sum32() != want.Sum32() {
		return 0, errors.Join(err, errors.New("the file does not hold the rows"))
	}
	return obj.Size, nil
}

func exportPlainly(t *trial, bucket checkpoint.Bucket, rows int) (time.Duration, error) {
	return gzipThen(t, rows, func(f *os.File) error {
		_, err := bucket.Write(t.ctx, exportName, f, checkpoint.WriteOptions{})
		return err
	})
}

// gzipThen times writing the rows to a temporary file, and its upload.
func gzipThen(t *trial, rows int, upload func(*os.File) error) (time.Duration, error) {
	dir, err := t.tempDir()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	f, err := os.Create(filepath.Join(dir, exportName))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	buffered := bufio.NewWriter(f)
	compressed := gzip.NewWriter(buffered)
	if err := errors.Join(writePayslips(compressed, rows), compressed.Close(), buffered.Flush()); err != nil {
		return 0, err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	err = upload(f)
	return time.Since(start), err
}

var exportPayslips = worker.Define[int64]("payslips.export", worker.MaxAttempts(1))

// startExporter runs a worker that tells seen, if there is one, of each row.
func startExporter(t *trial, client *worker.Client, bucket checkpoint.Bucket, seen func(id int64)) (stop func() error) {
	w := worker.New(client, worker.Config{})
	exportPayslips.Handle(w, func(ctx context.Context, job *worker.Job[int64]) error {
		_, err := iteration.Export(ctx, job, "rows", iteration.Range(1, job.Args), iteration.Destination{Bucket: bucket, Name: exportName},
			func(_ context.Context, id int64, out *iteration.Output[payslip]) error {
				if seen != nil {
					seen(id)
				}
				return out.Write(payslipAt(id))
			})
		return err
	})
	ctx, cancel := context.WithCancel(t.ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-stopped })
	t.cleanup(func() { _ = stop() })
	return stop
}

func exportClient(t *trial) (*worker.Client, error) {
	rdb, err := t.redis()
	if err != nil {
		return nil, err
	}
	return worker.NewClient(rdb)
}

func exportWithBaton(t *trial, bucket checkpoint.Bucket, rows int) (time.Duration, error) {
	client, err := exportClient(t)
	if err != nil {
		return 0, err
	}
	startExporter(t, client, bucket, nil)
	start := time.Now()
	id, err := exportPayslips.Enqueue(t.ctx, client, int64(rows))
	if err != nil {
		return 0, err
	}
	status, err := client.Wait(t.ctx, id)
	if err == nil && status.State != worker.Completed {
		err = errors.New(status.Error)
	}
	return time.Since(start), err
}

// stopAndResume gives the median of several hand-overs, half a megabyte apart, from size bytes of CSV on.
// What is still to upload at a stop varies from nothing to three segments, whatever the size.
func stopAndResume(size int) func(*trial) (float64, error) {
	const handOvers, rowSize, apart = 9, 80, 6000
	return func(t *trial) (float64, error) {
		dir, dirErr := t.tempDir()
		client, err := exportClient(t)
		if err := errors.Join(dirErr, err); err != nil {
			return 0, err
		}
		bucket := testutil.FaultyBucket{Bucket: checkpoint.Dir(dir), Before: func(_ context.Context, call testutil.BucketCall) error {
			if call.Method == "Read" {
				return fmt.Errorf("downloaded %s: %w", call.Name, os.ErrPermission)
			}
			return nil
		}}
		if _, err := exportPayslips.Enqueue(t.ctx, client, 1<<40); err != nil {
			return 0, err
		}

		var last atomic.Int64
		var stoppedAt time.Time
		var waits []float64
		for stopAt := int64(t.size(size) / rowSize); len(waits) < handOvers; stopAt = last.Load() + apart {
			var resumedAt time.Time
			var skipped error
			reached := make(chan struct{})
			stop := startExporter(t, client, bucket, func(id int64) {
				if resumedAt.IsZero() {
					resumedAt = time.Now()
				}
				if before := last.Swap(id); id != before+1 {
					skipped = fmt.Errorf("row %d came after row %d", id, before)
				}
				if id == stopAt {
					close(reached)
				}
			})
			select {
			case <-reached:
			case <-t.ctx.Done():
				return 0, t.ctx.Err()
			}
			if !stoppedAt.IsZero() {
				waits = append(waits, resumedAt.Sub(stoppedAt).Seconds()*1000)
			}
			stoppedAt = time.Now()
			if err := stop(); err != nil || skipped != nil {
				return 0, errors.Join(err, skipped)
			}
		}
		t.note = fmt.Sprintf("the first took %.0f ms; nothing downloaded", waits[0])
		slices.Sort(waits)
		return waits[handOvers/2], nil
	}
}
