package iteration_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type square struct{ N, Square int }

type squareOutput = iteration.Output[square]

func writeSquare(_ context.Context, n int, out *squareOutput) error {
	return out.Write(square{n, n * n})
}

// squaresOf is the file that writeSquare makes of some numbers.
func squaresOf(numbers []int) string {
	text := []byte("N,Square\n")
	for _, n := range numbers {
		text = fmt.Appendf(text, "%d,%d\n", n, n*n)
	}
	return string(text)
}

// exportOf returns a handler that exports 1 to n, to wherever to then points.
func exportOf[R any](n int, to *iteration.Destination, do func(context.Context, int, *iteration.Output[R]) error,
	options ...iteration.Option,
) func(context.Context, *bareJob) error {
	numbers := upTo(n)
	return func(ctx context.Context, job *bareJob) error {
		exported, err := iteration.Export(ctx, job, "file", iteration.Slice(numbers), *to, do, options...)
		if err != nil {
			return err
		}
		if err := iteration.Do(ctx, job, "afterwards", func(context.Context) error { return nil }); err != nil {
			return err
		}
		return worker.SetResult(job, exported)
	}
}

func tempDestination(t *testing.T, name string) *iteration.Destination {
	return &iteration.Destination{Bucket: checkpoint.Dir(t.TempDir()), Name: name}
}

func exportPath(to *iteration.Destination) string { return filepath.Join(to.Bucket.URL(), to.Name) }

// wantExport checks the file's content, and that nothing else is in its bucket.
func wantExport(t *testing.T, to *iteration.Destination, want string) {
	t.Helper()
	got, err := os.ReadFile(exportPath(to))
	must.OK(t, err)
	if strings.HasSuffix(to.Name, ".gz") {
		r, err := gzip.NewReader(bytes.NewReader(got))
		must.OK(t, err)
		r.Multistream(false)
		got, err = io.ReadAll(r)
		must.OK(t, err)
	}
	if string(got) != want {
		t.Errorf("the file has %d bytes, %.80q; want %d, %.80q", len(got), got, len(want), want)
	}
	if left := segmentsIn(t, to); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func wantNoExport(t *testing.T, to *iteration.Destination) {
	t.Helper()
	if _, err := os.Stat(exportPath(to)); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the file is there: %v", err)
	}
}

func segmentsIn(t *testing.T, to *iteration.Destination) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(to.Bucket.URL(), ".baton", "*", "*"))
	must.OK(t, err)
	return files
}

// beforeEach calls hook ahead of each call of one of the destination's methods.
func beforeEach(to *iteration.Destination, method string, hook func(name string) error) {
	to.Bucket = testutil.FaultyBucket{Bucket: to.Bucket, Before: func(_ context.Context, call testutil.BucketCall) error {
		if call.Method != method {
			return nil
		}
		return hook(call.Name)
	}}
}

func TestExportInterruptedAtEveryBoundaryIsExact(t *testing.T) {
	for name, options := range map[string][]iteration.Option{"serial": nil, "parallel": {iteration.Parallel(3)}} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, env *testutil.Env) {
				to := new(iteration.Destination)
				var units atomic.Int32
				enqueue := handle(env, exportOf(6, to, func(ctx context.Context, n int, out *squareOutput) error {
					units.Add(1)
					if err := writeSquare(ctx, n, out); err != nil || n != 4 {
						return err
					}
					return iteration.Reject(errors.New("not this one"))
				}, options...))
				reset := func() {
					units.Store(0)
					*to = *tempDestination(t, "squares.csv.gz")
					beforeEach(to, "Read", func(name string) error { t.Errorf("downloaded %s", name); return nil })
				}
				env.EveryBoundary(reset, enqueue, func(id string) {
					env.Expect(id, worker.Completed, 5, 1)
					wantExport(t, to, squaresOf([]int{1, 2, 3, 5, 6}))
					info, _ := os.Stat(exportPath(to))
					got, err := worker.ResultOf[iteration.Exported](env.Status(id))
					if want := (iteration.Exported{Tally: iteration.Tally{Done: 5, Failed: 1}, Size: info.Size()}); got != want || units.Load() != 6 {
						t.Errorf("%d units returned %+v, %v; want %+v", units.Load(), got, err, want)
					}
				})
			})
		})
	}
}

func TestMillionRowExportSurvivesFiveCrashes(t *testing.T) {
	const rows = 1_000_000
	env, to := testutil.New(t), tempDestination(t, "squares.csv.gz")
	id := submit(t, env, exportOf(rows, to, writeSquare))
	for range 5 {
		env.Interrupt(testutil.AfterUnit(150_000))
		env.Crash(testutil.AfterUnit(40_000))
		wantNoExport(t, to)
	}
	env.Drain()
	env.Expect(id, worker.Completed, rows, 0)
	wantExport(t, to, squaresOf(upTo(rows)))
}

func TestFailedUnitLeavesNoneOfItsRows(t *testing.T) {
	for _, parallel := range []int{1, 4} {
		env, to := testutil.New(t), tempDestination(t, "squares.csv")
		var failures atomic.Int32
		id := submit(t, env, exportOf(50, to, func(ctx context.Context, n int, out *squareOutput) error {
			err := writeSquare(ctx, n, out)
			if n == 7 && failures.CompareAndSwap(0, 1) {
				return errors.New("halfway")
			} else if n == 40 && failures.CompareAndSwap(1, 2) {
				panic("halfway")
			}
			return err
		}, iteration.Parallel(parallel)))
		for range 3 {
			env.Drain()
			env.Advance(time.Hour)
		}
		env.Expect(id, worker.Completed, 50, 0)
		wantExport(t, to, squaresOf(upTo(50)))
	}
}

func TestSmallExportIsOneUpload(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.csv.gz")
	var writes []string
	beforeEach(to, "Write", func(name string) error { writes = append(writes, name); return nil })
	submit(t, env, exportOf(1000, to, writeSquare))
	env.Drain()
	wantExport(t, to, squaresOf(upTo(1000)))
	if !slices.Equal(writes, []string{to.Name}) {
		t.Errorf("wrote %v", writes)
	}
}

func TestExistingFileIsRefusedBeforeTheFirstUnit(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.csv")
	must.OK(t, os.WriteFile(exportPath(to), []byte("theirs"), 0o600))
	id := submit(t, env, exportOf(3, to, writeSquare))
	env.Drain()
	env.Expect(id, worker.Dead, 0, 0)
	wantError(t, env, id, worker.Dead, "squares.csv", "already exists", "Overwrite")
	wantExport(t, to, "theirs")

	to.Overwrite = true
	must.OK(t, env.Client.Retry(t.Context(), id))
	env.Drain()
	wantExport(t, to, squaresOf(upTo(3)))
}

func TestExportOutlastsAStoreThatFailsAtAnyCall(t *testing.T) {
	for _, options := range [][]iteration.Option{nil, {iteration.CommitEveryUnit()}} {
		env, to := testutil.New(t), new(iteration.Destination)
		enqueue := handle(env, exportOf(3, to, writeSquare, options...))
		for at, calls := int32(1), new(atomic.Int32); at == 1 || calls.Load() >= at-1; at++ {
			calls.Store(0)
			fail := func(_ context.Context, call testutil.BucketCall) error {
				if calls.Add(1) == at {
					return fs.ErrPermission // which fails the run, where others are retried within it
				}
				return nil
			}
			*to = *tempDestination(t, "squares.csv.gz")
			to.Bucket = testutil.FaultyBucket{Bucket: to.Bucket, Before: fail, After: fail}
			id, err := enqueue()
			must.OK(t, err)
			env.Drain()
			env.Advance(time.Hour)
			env.Drain()
			env.Expect(id, worker.Completed, 3, 0)
			wantExport(t, to, squaresOf(upTo(3)))
		}
	}
}

func TestExportStoppedWhileJoiningRunsNoUnitAgain(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.csv.gz")
	units, composes := 0, 0
	to.Bucket = struct{ checkpoint.Bucket }{to.Bucket} // no Grouper, so it joins in steps
	beforeEach(to, "Compose", func(string) error { composes++; return nil })
	submit(t, env, exportOf(70, to, func(ctx context.Context, n int, out *squareOutput) error {
		units++
		return writeSquare(ctx, n, out)
	}, iteration.CommitEveryUnit()))
	env.Crash(testutil.AfterUnit(71))
	env.Interrupt(testutil.AfterUnit(1))
	wantNoExport(t, to)
	env.Drain()
	wantExport(t, to, squaresOf(upTo(70)))
	if units != 70 || composes != 3+1 {
		t.Errorf("%d units and %d composes", units, composes)
	}
}

func TestExportWithALostSegmentIsDeadAndCanRestart(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.csv")
	id := submit(t, env, exportOf(5, to, writeSquare))
	env.Interrupt(testutil.AfterUnit(2))
	must.OK(t, os.Remove(segmentsIn(t, to)[0]))
	env.Drain()
	wantError(t, env, id, worker.Dead, "segment 1 of 1", "restart")
	env.Expect(id, worker.Dead, 2, 0) // no unit ran in vain
	wantNoExport(t, to)
	must.OK(t, env.Client.Restart(t.Context(), id))
	env.Drain()
	wantExport(t, to, squaresOf(upTo(5)))
}

func TestExportRefusesToChangeShapeHalfway(t *testing.T) {
	for want, format := range map[string]iteration.Format{
		"separator ';'": iteration.AsCSV{Separator: ';'},
		"locale en-GB":  iteration.AsCSV{Locale: "en-GB"},
		"Verbatim true": iteration.AsCSV{Verbatim: true},
		"a workbook":    iteration.AsXLSX{},
	} {
		env, to := testutil.New(t), tempDestination(t, "squares.csv")
		id := submit(t, env, exportOf(5, to, writeSquare))
		env.Interrupt(testutil.AfterUnit(2))
		to.Format = format
		env.Drain()
		wantError(t, env, id, worker.Retrying, "separator ','", want)
		to.Format = nil
		env.Advance(time.Hour)
		env.Drain()
		wantExport(t, to, squaresOf(upTo(5)))
	}
}

func TestAnOutputRefusesRowsAfterItsUnit(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.csv")
	var earlier *squareOutput
	submit(t, env, exportOf(3, to, func(ctx context.Context, n int, out *squareOutput) error {
		if earlier != nil && earlier.Write(square{}) == nil {
			t.Errorf("unit %d wrote to the output of the one before", n)
		}
		earlier = out
		return writeSquare(ctx, n, out)
	}))
	env.Drain()
	wantExport(t, to, squaresOf(upTo(3)))
}

func TestARowThatCannotBeWrittenIsNeverLeftOutUnreported(t *testing.T) {
	for _, rejects := range []bool{false, true} {
		env, to := testutil.New(t), tempDestination(t, "squares.csv")
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Export(ctx, job, "file", iteration.Batches(iteration.Range(1, 2), 2), *to,
				func(ctx context.Context, _ []int64, out *iteration.Output[*square]) error {
					if err := out.Write(nil); rejects {
						iteration.RejectAt(ctx, 0, err)
					}
					return out.Write(&square{2, 4})
				})
			return err
		})
		env.Drain()
		if rejects {
			env.Expect(id, worker.Completed, 1, 1)
		} else {
			wantError(t, env, id, worker.Dead, "left out a row", "the row is nil")
		}
	}
}

func TestSegmentsStayOnlyWhileTheJobCanResume(t *testing.T) {
	for name, end := range map[string]func(*worker.Client, context.Context, string) error{
		"cancelled": (*worker.Client).Cancel, "deleted": (*worker.Client).Delete, "expired": nil,
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, env *testutil.Env) {
				to := tempDestination(t, "squares.csv")
				id := submit(t, env, exportOf(5, to, func(ctx context.Context, n int, out *squareOutput) error {
					if n == 4 {
						return worker.Permanent(errors.New("no"))
					}
					return writeSquare(ctx, n, out)
				}))
				keeps := func(state worker.State, segments int) {
					t.Helper()
					env.Advance(24 * time.Hour)
					env.Drain()
					if env.Status(id).State != state || len(segmentsIn(t, to)) != segments {
						t.Fatalf("%s with %v, want %s with %d", env.Status(id).State, segmentsIn(t, to), state, segments)
					}
				}
				env.Interrupt(testutil.AfterUnit(2))
				must.OK(t, env.Client.Pause(t.Context(), id))
				keeps(worker.Paused, 1)
				must.OK(t, env.Client.Resume(t.Context(), id))
				keeps(worker.Dead, 2)

				if end == nil {
					env.Advance(100 * 24 * time.Hour)
				} else {
					must.OK(t, end(env.Client, t.Context(), id))
				}
				env.Drain()
				if left, err := os.ReadDir(to.Bucket.URL()); err != nil || len(left) > 0 {
					t.Errorf("left %v, %v", left, err)
				}
			})
		})
	}
}

// deafBucket finishes a write whose context has ended, as a store does that already has the request.
type deafBucket struct{ checkpoint.Bucket }

func (b deafBucket) Write(ctx context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	return b.Bucket.Write(context.WithoutCancel(ctx), name, r, opts)
}

func TestStaleWorkersLateSegmentIsRemoved(t *testing.T) {
	rdb, to := redistest.Mini(t), tempDestination(t, "squares.csv")
	stale, fresh := testutil.New(t, testutil.WithRedis(rdb)), testutil.New(t, testutil.WithRedis(rdb))
	handle(fresh, exportOf(3, to, writeSquare))

	frozen := *to
	frozen.Bucket = deafBucket{to.Bucket}
	uploading, thaw := make(chan struct{}), make(chan struct{})
	beforeEach(&frozen, "Write", func(string) error { close(uploading); <-thaw; return nil })
	id := submit(t, stale, exportOf(3, &frozen, writeSquare, iteration.CommitEveryUnit()))
	var staleWorker sync.WaitGroup
	staleWorker.Go(stale.Drain)

	// While the upload hangs, the lease goes, and another worker does the whole job and its sweep.
	<-uploading
	s := bridge.Store(fresh.Client)
	job, err := s.Job(t.Context(), id)
	must.OK(t, errors.Join(err, s.Partitions[0].Retire(t.Context(), job.Worker(), true)))
	_, err = s.Partitions[0].Recover(t.Context())
	must.OK(t, err)
	fresh.Drain()
	fresh.Expect(id, worker.Completed, 3, 0)

	close(thaw)
	staleWorker.Wait()
	wantExport(t, to, squaresOf(upTo(3)))
}

func TestSlowStoreHoldsTheExportBack(t *testing.T) {
	const rowSize, rows, limit = 1 << 16, 1500, 32 << 20
	env, to := testutil.New(t), tempDestination(t, "big.bin")
	var made, uploads atomic.Int64
	beforeEach(to, "Write", func(string) error {
		// Let the loop run as far ahead as it can.
		for last := int64(-1); uploads.Load() == 0 && made.Load() != last; time.Sleep(50 * time.Millisecond) {
			last = made.Load()
		}
		if uploads.Add(1) == 1 && made.Load() > limit {
			t.Errorf("%d bytes were waiting for the first upload", made.Load())
		}
		return nil
	})
	var before, now runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	row := make([]byte, rowSize)
	id := submit(t, env, exportOf(rows, to, func(_ context.Context, n int, out *iteration.Output[[]byte]) error {
		made.Add(rowSize)
		if n == rows {
			runtime.GC()
			runtime.ReadMemStats(&now)
		}
		return out.Write(row)
	}))
	env.Drain()
	exported, err := worker.ResultOf[iteration.Exported](env.Status(id))
	if grown := int64(now.HeapAlloc - before.HeapAlloc); err != nil || exported.Size != rows*rowSize || grown > limit {
		t.Errorf("exported %+v, %v, and the heap grew by %d", exported, err, grown)
	}
}

// exportRows exports rows one to a unit, stopping once on the way, and returns the file or the job's error.
func exportRows[R any](t *testing.T, name string, format iteration.Format, rows ...R) string {
	to := tempDestination(t, name)
	to.Format = format
	return exportRowsTo(t, to, rows...)
}

func exportRowsTo[R any](t *testing.T, to *iteration.Destination, rows ...R) string {
	env := testutil.New(t)
	id := submit(t, env, exportOf(len(rows), to, func(_ context.Context, n int, out *iteration.Output[R]) error {
		return out.Write(rows[n-1])
	}))
	if len(rows) > 1 {
		env.Interrupt(testutil.AfterUnit(1))
	}
	env.Drain()
	if env.Status(id).State == worker.Dead {
		return env.Status(id).Error
	}
	content, err := os.ReadFile(exportPath(to))
	must.OK(t, err)
	return string(content)
}

func TestExportFormats(t *testing.T) {
	type csv = iteration.AsCSV
	type person struct {
		Name string `csv:"name" json:"name"`
	}
	header := []string{"a", "b"}
	for want, got := range map[string]string{
		"\uFEFFname\n\"'=1+1\"\n\"\"\n":  exportRows(t, "f.csv", csv{BOM: true}, person{"=1+1"}, person{}),
		"Who\n=1+1\n":                    exportRows(t, "f.csv", csv{Verbatim: true, Header: []string{"Who"}}, person{"=1+1"}),
		"name\nAda\n":                    exportRows(t, "f.csv", nil, &person{"Ada"}),
		"name\n":                         exportRows[person](t, "f.csv", nil),
		"a;b\n-1;\"x;y\"\n2;\n":          exportRows(t, "f.csv", csv{Header: header, Separator: ';'}, []string{"-1", "x;y"}, []string{"2", ""}),
		"a\tb\n":                         exportRows(t, "f.tsv", nil, header),
		"name\n\x8eR\n\x93c\n":           exportRows(t, "f.csv", csv{Encoding: "Shift_JIS"}, person{"山"}, person{"田"}),
		"\xff\xfea\x00\n\x00b\x00\n\x00": exportRows(t, "f.csv", csv{Encoding: "utf-16le", BOM: true}, header[:1], header[1:]),
		`{"name":"<\n>"}` + "\n{\"name\":\"=\"}\n": exportRows(t, "f.jsonl", nil, person{"<\n>"}, person{"="}),
		"1\n2\n":    exportRows(t, "f", iteration.AsJSONLines{}, 1, 2),
		"=\x00\xff": exportRows(t, "f.csv", nil, []byte("="), []byte{0, 0xff}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for want, got := range map[string]string{
		"windows-1252 has no '山'":      exportRows(t, "f.csv", csv{Encoding: "windows-1252"}, person{"é山"}),
		"the header or BOM":            exportRows(t, "f.csv", csv{Encoding: "euc-kr", BOM: true}, person{}),
		`unknown Encoding "klingon"`:   exportRows(t, "f.csv", csv{Encoding: "klingon"}, person{}),
		"1 cells, and the header 2":    exportRows(t, "f.csv", csv{Header: header}, header[:1]),
		"the Header has 2 names":       exportRows(t, "f.csv", csv{Header: header}, person{}),
		"the Separator is '.'":         exportRows(t, "f.csv", csv{Separator: '.'}, person{}),
		"the row is nil":               exportRows[*person](t, "f.csv", nil, nil),
		"a struct or []string":         exportRows(t, "f.csv", nil, 1),
		"would not hold what its name": exportRows(t, "f.xls", nil, person{}),
		"use a relative path":          exportRows(t, "../f.csv", nil, person{}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %.200q, want an error with %q", got, want)
		}
	}
}
