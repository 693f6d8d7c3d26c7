package gcs_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type exportArgs struct{ Name string }

var exportLetters = worker.Define[exportArgs]("letters")

const letters = "abcdefghijklmnopqrstuvwxyz"

func handleLetters(w *worker.Worker, bucket checkpoint.Bucket) {
	exportLetters.Handle(w, func(ctx context.Context, job *worker.Job[exportArgs]) error {
		to := iteration.Destination{Bucket: bucket, Name: job.Args.Name}
		_, err := iteration.Export(ctx, job, "letters", iteration.Slice(strings.Split(letters, "")), to,
			func(_ context.Context, letter string, out *iteration.Output[[]byte]) error {
				return out.Write([]byte(letter))
			})
		return err
	})
}

// wantLetters checks that the bucket holds n objects, each of them the whole export.
func wantLetters(t *testing.T, bucket checkpoint.Bucket, n int) {
	t.Helper()
	for obj, err := range bucket.List(t.Context(), "") {
		must.OK(t, err)
		body, err := bucket.Read(t.Context(), obj, 0)
		must.OK(t, err)
		r, err := gzip.NewReader(body)
		must.OK(t, err)
		if got, err := io.ReadAll(r); err != nil || string(got) != letters {
			t.Errorf("%s holds %q, %v", obj.Name, got, err)
		}
		body.Close()
		n--
	}
	if n != 0 {
		t.Errorf("%d objects are missing", n)
	}
}

func TestExportResumesAndLeavesNoSegments(t *testing.T) {
	env, bucket := testutil.New(t), gcstest.Start(t).Bucket
	handleLetters(env.Worker, bucket)
	_, err := exportLetters.Enqueue(t.Context(), env.Client, exportArgs{"letters.gz"})
	must.OK(t, err)
	for range 5 {
		env.Interrupt(testutil.AfterUnit(3))
		env.Crash(testutil.AfterUnit(2))
	}
	env.Drain()
	wantLetters(t, bucket, 1)
}

func TestHundredSmallExportsEachOutliveA503InLittleMemory(t *testing.T) {
	const exports = 100
	server := gcstest.Start(t)
	var (
		failed  sync.Map
		arrived atomic.Int32
		all     = make(chan struct{})
		peak    runtime.MemStats
	)
	server.Fail(func(r *http.Request) int {
		if r.Method != http.MethodPost {
			return 0
		}
		if _, again := failed.LoadOrStore(r.URL.Query().Get("name"), true); again {
			return 0
		}
		if arrived.Add(1) == exports { // every upload is now in flight
			runtime.GC()
			runtime.ReadMemStats(&peak)
			close(all)
		}
		select {
		case <-all:
		case <-t.Context().Done():
		}
		return http.StatusServiceUnavailable
	})

	client, err := worker.NewClient(redistest.Mini(t))
	must.OK(t, err)
	args := make([]exportArgs, exports)
	for i := range args {
		args[i].Name = fmt.Sprint(i, ".gz")
	}
	ids, err := exportLetters.EnqueueMany(t.Context(), client, args)
	must.OK(t, err)
	w := worker.New(client, worker.Config{Concurrency: exports})
	handleLetters(w, server.Bucket)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- w.Run(ctx) }()
	for _, id := range ids {
		if status, err := client.Wait(ctx, id); err != nil || status.State != worker.Completed || status.Errors > 0 {
			t.Errorf("%+v, %v", status, err)
		}
	}
	stop()
	must.OK(t, <-stopped)
	<-all
	wantLetters(t, server.Bucket, exports)
	if peak.HeapAlloc > 128<<20 {
		t.Errorf("the heap reached %d MiB", peak.HeapAlloc>>20)
	}
}
