package iteration_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type hire struct {
	ID      int
	Name    string
	HiredOn time.Time `csv:"hired_on,optional"`
	Salary  float64   `csv:",optional"`
}

func upload(t *testing.T, bucket checkpoint.Bucket, name, content string) checkpoint.Bucket {
	t.Helper()
	_, err := bucket.Write(t.Context(), name, strings.NewReader(content), checkpoint.WriteOptions{})
	must.OK(t, err)
	return bucket
}

func uploaded(t *testing.T, content string) checkpoint.Bucket {
	t.Helper()
	return upload(t, checkpoint.Dir(t.TempDir()), "staff", content)
}

// importInto is a handler that appends a source's values to a slice.
func importInto[T, C any](into *[]T, source iteration.Source[T, C], options ...iteration.Option) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "rows", source, func(_ context.Context, value T) error {
			*into = append(*into, value)
			return nil
		}, options...)
		return err
	}
}

func wantReport(t *testing.T, env *testutil.Env, id string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range env.RowErrors(id, "rows") {
		got = append(got, fmt.Sprintf("%d %s %s", e.Row, e.Column, e.Code))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the report is %q, want %q", got, want)
	}
}

func wantDeadImport(t *testing.T, env *testutil.Env, id string, words ...string) {
	t.Helper()
	for _, word := range words {
		if status := env.Status(id); status.State != worker.Dead || !strings.Contains(status.Error, word) {
			t.Errorf("the job is %s with error %q, want it dead with %q", status.State, status.Error, word)
		}
	}
}

func TestCSVResumesAtEveryRowWithWhatItsFirstRowsSettled(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		bucket := uploaded(t, "\uFEFF\"ID\";Name;Hired On;Salary\r\n1;\"Ann\r\n2;Lee\";31/01/2024;2,5\r\n\r\nx;Bo;never;\r\n3;Zoë;03/04/2024;1,234\r\n"+
			"y;Cy;13/01/2024;3,5\r\nz;Di;14/01/2024;4,5\r\n")
		want := []hire{
			{1, "Ann\n2;Lee", time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC), 2.5},
			{3, "Zoë", time.Date(2024, 4, 3, 0, 0, 0, 0, time.UTC), 1.234},
		}
		var got []hire
		env.EveryBoundary(func() { got = nil }, handle(env, importInto(&got, iteration.CSV[hire](bucket, "staff"))), func(id string) {
			env.Expect(id, worker.Completed, 2, 3)
			wantReport(t, env, id, "4 ID invalid_number", "4 Hired On invalid_date", "6 ID invalid_number", "7 ID invalid_number")
			if step := env.Progress(id).Current(); !slices.Equal(got, want) || step.Position != step.Total {
				t.Errorf("imported %v, up to byte %d of %d", got, step.Position, step.Total)
			}
		})
	})
}

func TestRaggedRowsAreListedOnceAcrossAResumeAndACrash(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		lines := []string{"id,name"}
		for _, n := range upTo(10_000) {
			lines = append(lines, fmt.Sprintf("%d,Ann", n))
		}
		lines[10], lines[5000], lines[10_000] = "10", "5000,Lee, Ann", "10000"
		rows := iteration.CSV[[]string](uploaded(t, strings.Join(lines, "\n")), "staff")
		var got [][]string
		id := submit(t, env, importInto(&got, rows))
		env.Interrupt(testutil.AfterUnit(4000))
		env.Crash(testutil.AfterUnit(2000))
		got = got[:3999] // the crash lost the rest
		env.Drain()

		env.Expect(id, worker.Completed, 9997, 3)
		wantReport(t, env, id, "11  ragged", "5001  ragged", "10001  ragged")
		header, err := rows.Header(t.Context())
		must.OK(t, err)
		good := slices.DeleteFunc(lines, func(line string) bool { return strings.Count(line, ",") != 1 })
		if !slices.EqualFunc(append([][]string{header}, got...), good, func(cells []string, line string) bool { return strings.Join(cells, ",") == line }) {
			t.Errorf("the header %q and %d rows differ from the file's", header, len(got))
		}
	})
}

func TestFileReplacedBetweenRunsFailsTheImport(t *testing.T) {
	env := testutil.New(t)
	bucket := uploaded(t, "id,name\n1,Ann\n2,Ben\n")
	var got []hire
	id := submit(t, env, importInto(&got, iteration.CSV[hire](bucket, "staff")))
	env.Interrupt(testutil.AfterUnit(1))
	upload(t, bucket, "staff", "id,name\n3,Cai\n4,Dee\n")
	env.Drain()
	wantDeadImport(t, env, id, "staff: this is not the file that the job began to read")
	if len(got) != 1 {
		t.Errorf("imported %v", got)
	}
}

func TestFileThatCannotBeImportedFailsBeforeItsFirstRow(t *testing.T) {
	bucket := uploaded(t, "id,surname\n1,Ann\n")
	for name, want := range map[string]string{"staff": `the column "Name" is missing`, "absent": "absent: "} {
		env := testutil.New(t)
		id := submit(t, env, importInto(new([]hire), iteration.CSV[hire](bucket, name)))
		env.Drain()
		env.Expect(id, worker.Dead, 0, 0)
		wantDeadImport(t, env, id, want)
	}
}

// A tappedBucket passes each read through a function.
type tappedBucket struct {
	checkpoint.Bucket
	tap func(offset int64, body io.Reader) io.Reader
}

func (b tappedBucket) Read(ctx context.Context, object checkpoint.Object, offset int64) (io.ReadCloser, error) {
	body, err := b.Bucket.Read(ctx, object, offset)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{b.tap(offset, body), body}, nil
}

// brokenOnce cuts the first read off after n bytes, and records where each read began.
func brokenOnce(bucket checkpoint.Bucket, n int64, offsets *[]int64) checkpoint.Bucket {
	return tappedBucket{bucket, func(offset int64, body io.Reader) io.Reader {
		*offsets = append(*offsets, offset)
		if len(*offsets) > 1 {
			return body
		}
		return io.MultiReader(io.LimitReader(body, n), iotest.ErrReader(fmt.Errorf("connection closed: %w", io.EOF)))
	}}
}

func TestBrokenReadIsRetriedWithOneRangedReadAndNoHalfRow(t *testing.T) {
	env := testutil.New(t)
	const header = "id,name\n"
	row := "1," + strings.Repeat("x", 997) + "\n"
	var offsets []int64
	bucket := brokenOnce(uploaded(t, header+strings.Repeat(row, 2000)), 1_500_500, &offsets)
	id := submit(t, env, importInto(new([]hire), iteration.CSV[hire](bucket, "staff")))
	env.Drain()
	env.Expect(id, worker.Retrying, 1500, 0)
	env.Advance(time.Hour)
	env.Drain()
	env.Expect(id, worker.Completed, 2000, 0)
	if want := []int64{0, int64(len(header) + 1500*len(row))}; !slices.Equal(offsets, want) {
		t.Errorf("reads began at %v, want %v", offsets, want)
	}
}

func TestUnclosedQuoteInAHugeFileIsNamedInLittleMemory(t *testing.T) {
	mebibyte := strings.Repeat("100,Ann\n", 1<<17)
	bucket := tappedBucket{uploaded(t, "id,name\n1,Ann\n2,\"Ben\n"), func(_ int64, start io.Reader) io.Reader {
		parts := []io.Reader{start}
		for range 1024 {
			parts = append(parts, strings.NewReader(mebibyte))
		}
		return io.MultiReader(parts...)
	}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := iteration.CSV[hire](bucket, "staff").Scan(t.Context(), nil, func(iteration.Item[hire, iteration.CSVCursor]) bool { return true })
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "opens on line 3") || allocated > 32<<20 {
		t.Errorf("got %v after allocating %d bytes", err, allocated)
	}
}
