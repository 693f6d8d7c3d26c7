package s3cases

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/s3"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/s3test"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var kind = worker.Define[struct{}]("export")

type job = worker.Job[struct{}]

func submit(t *testing.T, handler func(context.Context, *job) error) (*testutil.Env, string) {
	env := testutil.New(t)
	kind.Handle(env.Worker, handler)
	return env, must.Get(kind.Enqueue(t.Context(), env.Client, struct{}{}))
}

// exportRows returns a handler that exports n rows.
func exportRows[R any](bucket checkpoint.Bucket, name string, n int64, row func(int64) R, options ...iteration.Option) func(context.Context, *job) error {
	return func(ctx context.Context, job *job) error {
		to := iteration.Destination{Bucket: bucket, Name: name, SpillEvery: time.Hour}
		_, err := iteration.Export(ctx, job, name, iteration.Range(1, n), to,
			func(_ context.Context, i int64, out *iteration.Output[R]) error { return out.Write(row(i)) }, options...)
		return err
	}
}

func slowExportStoppedTenTimesDownloadsLittle(t *testing.T, s *s3test.Server) {
	StopTenTimes(t, s, "f", 11*22, iteration.CommitEveryUnit())
}

// StopTenTimes exports blocks of 256 KiB, with ten stops at even distances. It checks the file, that
// under a tenth of it was downloaded, and that the bucket holds nothing else.
func StopTenTimes(t *testing.T, s *s3test.Server, name string, blocks int64, options ...iteration.Option) {
	noise := Noise(256<<10 + int(blocks))
	block := func(i int64) []byte { return noise[i:][:256<<10] }
	env, id := submit(t, exportRows(s.KeepVersions(t).Bucket, name, blocks, block, options...))
	for range 10 {
		env.Interrupt(testutil.AfterUnit(int(blocks / 11)))
	}
	if n := s.Downloaded.Load(); n > 0 {
		t.Errorf("the resumes downloaded %d bytes", n)
	}
	env.Drain()
	env.Expect(id, worker.Completed, blocks, 0)
	s.WantOnly(t, name)
	obj := must.Get(s.Bucket.Stat(t.Context(), name))
	t.Logf("downloaded %d bytes to publish %d", s.Downloaded.Load(), obj.Size)
	if s.Downloaded.Load() > obj.Size/10 {
		t.Error("that is over a tenth")
	}

	want, got := crc32.NewIEEE(), crc32.NewIEEE()
	for i := range blocks {
		want.Write(block(i + 1))
	}
	body := must.Get(s.Bucket.Read(t.Context(), obj, 0))
	defer body.Close()
	var content io.Reader = body
	if strings.HasSuffix(name, ".gz") {
		content = must.Get(gzip.NewReader(body))
	}
	must.Get(io.Copy(got, content))
	if !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
		t.Error("the content differs")
	}
}

func slowExportJoinsAcrossStops(t *testing.T, s *s3test.Server) { ExportSlowly(t, s, 300, 10) }

// ExportSlowly cuts a segment for each block, and stops the job twice while they are joined.
func ExportSlowly(t *testing.T, s *s3test.Server, blocks, blockSize int64) {
	data := Noise(int(blocks * blockSize))
	block := func(i int64) []byte { return data[(i-1)*blockSize:][:blockSize] }
	composed := map[string]bool{}
	bucket := testutil.FaultyBucket{Bucket: s.Bucket, After: func(_ context.Context, call testutil.BucketCall) error {
		if call.Method != "Compose" {
			return nil
		}
		if composed[call.Name] {
			t.Errorf("%s was joined twice", call.Name)
		}
		composed[call.Name] = true
		return nil
	}}
	env, id := submit(t, exportRows(bucket, "f", blocks, block, iteration.CommitEveryUnit()))
	env.Interrupt(testutil.AfterUnit(int(blocks)))
	env.Crash(testutil.AfterUnit(1))
	env.Interrupt(testutil.AfterUnit(1))
	if len(composed) != 2 {
		t.Errorf("two runs joined %v", composed)
	}
	env.Drain()
	env.Expect(id, worker.Completed, blocks, 0)
	t.Logf("%d joins downloaded %d bytes to publish %d", len(composed), s.Downloaded.Load(), len(data))
	if !bytes.Equal(Get(t, s.Bucket, "f", 0), data) {
		t.Error("the content differs")
	}
	s.WantOnly(t, "f")
}

type person struct {
	Number int64
	Name   string
}

func personAt(i int64) person { return person{i, fmt.Sprint("社員 ", i)} }

func cancelledExportLeavesNoVersions(t *testing.T, s *s3test.Server) {
	env, id := submit(t, exportRows(s.KeepVersions(t).Bucket, "f.csv", 10, personAt))
	env.Interrupt(testutil.AfterUnit(3))
	if len(s.Holds(t)) == 0 {
		t.Fatal("there is no segment")
	}
	must.OK(t, env.Client.Cancel(t.Context(), id))
	env.Drain()
	s.WantOnly(t)
}

func missingBucketEndsAnExportAtOnce(t *testing.T, s *s3test.Server) {
	env, id := submit(t, exportRows(must.Get(s3.New(s.Client, "s3://misspelt")), "f.csv", 10, personAt))
	env.Drain()
	env.Expect(id, worker.Dead, 0, 0)
	if status := must.Get(env.Client.Status(t.Context(), id)); !strings.Contains(status.Error, "create the bucket") {
		t.Error(status.Error)
	}
}

// A gateway may answer 404 to everything while the store behind it restarts.
func gatewaysNotFoundIsNotTheStores(t *testing.T, s *s3test.Server) {
	failNext := func(method string) {
		var failed atomic.Bool
		s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Method == method && !failed.Swap(true) {
				store = http.NotFoundHandler()
			}
			store.ServeHTTP(w, r)
		})
	}
	env, id := submit(t, exportRows(s.Bucket, "f.csv", 10, personAt))
	failNext(http.MethodPut)
	env.Interrupt(testutil.AfterUnit(3))
	env.Drain()
	env.Expect(id, worker.Completed, 10, 0)

	failNext(http.MethodHead)
	obj := must.Get(s.Bucket.Stat(t.Context(), "f.csv"))
	s.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	_, statErr := s.Bucket.Stat(t.Context(), "f.csv")
	_, readErr := s.Bucket.Read(t.Context(), obj, 0)
	for _, err := range []error{statErr, readErr, s.Bucket.Delete(t.Context(), "f.csv")} {
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, checkpoint.ErrChanged) {
			t.Errorf("got %v, want an error that is retried", err)
		}
	}
}

func exportsImportAgainAcrossStops(t *testing.T, s *s3test.Server) {
	const rows = 12
	for _, name := range []string{"f.csv", "f.csv.gz", "f.xlsx"} {
		var got, want []person
		env, id := submit(t, func(ctx context.Context, job *job) error {
			if err := exportRows(s.Bucket, name, rows, personAt)(ctx, job); err != nil {
				return err
			}
			_, err := iteration.Each(ctx, job, "import", iteration.Table[person](s.Bucket, name), func(_ context.Context, p person) error {
				got = append(got, p)
				return nil
			})
			return err
		})
		env.Interrupt(testutil.AfterUnit(5))
		env.Crash(testutil.AfterUnit(2))
		for range 3 {
			env.Interrupt(testutil.AfterUnit(5))
		}
		env.Drain()
		for i := range int64(rows) {
			want = append(want, personAt(i+1))
		}
		if status := must.Get(env.Client.Status(t.Context(), id)); status.State != worker.Completed || !slices.Equal(got, want) {
			t.Errorf("%s: %+v imported %v", name, status, got)
		}
	}
	s.WantOnly(t, "f.csv", "f.csv.gz", "f.xlsx")
}
