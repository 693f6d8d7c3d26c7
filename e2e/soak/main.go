// Soak runs many jobs through one worker and a real Redis, and fails unless the worker's memory stays
// flat and Redis is left with no trace of them but statistics:
//
//	go run -C e2e ./soak -jobs 10000000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

const (
	batch = 10_000
	// Of each batch, this many jobs have a limit and a unique key of their own, and a tenth as many
	// commit progress and fail once.
	guardedJobs = 200
	// mayGrow is under half a byte a job in a soak of ten million.
	mayGrow = 4 << 20
)

type args struct {
	N int `json:"n"`
}

var (
	plain   = worker.Define[args]("plain")
	guarded = worker.Define[args]("guarded", worker.LimitPer(1, "n"), worker.Unique(worker.UntilEnded))
	looping = worker.Define[args]("looping", worker.Keep(time.Second), worker.Backoff(func(int) time.Duration { return 0 }))
)

func main() {
	jobs := flag.Int("jobs", 10_000_000, "how many jobs to run")
	flag.Parse()
	if err := soak(context.Background(), os.Stdout, *jobs); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(ctx context.Context, out io.Writer, jobs int) error {
	if jobs < 10*batch {
		return fmt.Errorf("it takes at least %d jobs", 10*batch)
	}
	server, err := redistest.Start()
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := worker.Connect(ctx, server.URL())
	if err != nil {
		return err
	}
	defer client.Close()

	var done atomic.Int64
	ctx, cancel := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(newWorker(client, &done).Run(ctx))
	}()
	defer func() { cancel(nil); <-stopped }()

	var heaps []uint64
	batches := jobs / batch
	for i := 1; i <= batches; i++ {
		if err := enqueue(ctx, client, i*batch); err != nil {
			return err
		}
		if !await(ctx, func() bool { return done.Load() >= int64((i-1)*batch) }) {
			return errors.Join(errors.New("the worker stalled"), context.Cause(ctx))
		}
		if i%(batches/10) == 0 {
			heaps = append(heaps, liveHeap())
			fmt.Fprintf(out, "%9d jobs: worker heap %5d KiB, Redis %6d KiB\n", i*batch, heaps[len(heaps)-1]>>10, redisMemory(server)>>10)
		}
	}
	var left []string
	forgotten := func() bool {
		if done.Load() >= int64(batches*batch) {
			bridge.Store(client).Advance(time.Second) // a completed job's ID is remembered for ten minutes
		}
		left = jobKeys(server)
		return len(left) == 0
	}
	if !await(ctx, forgotten) {
		return fmt.Errorf("%d keys outlast the jobs, such as %q", len(left), left[:min(len(left), 5)])
	}
	fmt.Fprintf(out, "%9d jobs ran; Redis has %v keys in %d KiB\n", done.Load(), server.Call("DBSIZE").Val(), redisMemory(server)>>10)
	if last := heaps[len(heaps)-1]; last > heaps[0]+mayGrow || done.Load() != int64(batches*batch) {
		return fmt.Errorf("the heap went from %d to %d bytes, and %d of %d jobs ran", heaps[0], last, done.Load(), batches*batch)
	}
	return nil
}

func newWorker(client *worker.Client, done *atomic.Int64) *worker.Worker {
	w := worker.New(client, worker.Config{Concurrency: 200, Logger: slog.New(slog.DiscardHandler)})
	count := func(context.Context, *worker.Job[args]) error { done.Add(1); return nil }
	plain.Handle(w, count)
	guarded.Handle(w, count)
	looping.Handle(w, func(ctx context.Context, job *worker.Job[args]) error {
		if _, err := iteration.Each(ctx, job, "units", iteration.Range(1, 5), func(_ context.Context, n int64) error {
			if n == 3 && !job.Resumed {
				return errors.New("once")
			}
			return nil
		}); err != nil {
			return err
		}
		return count(ctx, job)
	})
	return w
}

func enqueue(ctx context.Context, client *worker.Client, first int) error {
	list := make([]args, batch)
	for i := range list {
		list[i].N = first + i
	}
	_, err := guarded.EnqueueMany(ctx, client, list[:guardedJobs])
	if err == nil {
		_, err = looping.EnqueueMany(ctx, client, list[guardedJobs:guardedJobs*11/10])
	}
	if err == nil {
		_, err = plain.EnqueueMany(ctx, client, list[guardedJobs*11/10:])
	}
	return err
}

func await(ctx context.Context, done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func redisMemory(server *redistest.Server) int {
	info, _ := server.Call("INFO", "memory").Text() // it is only printed
	_, after, _ := strings.Cut(info, "used_memory:")
	digits, _, _ := strings.Cut(after, "\r")
	n, _ := strconv.Atoi(digits)
	return n
}

// jobKeys lists all keys but statistics and what describes the fleet.
func jobKeys(server *redistest.Server) []string {
	keys, err := server.Call("KEYS", "*").StringSlice()
	if err != nil {
		return []string{err.Error()}
	}
	return slices.DeleteFunc(keys, func(key string) bool {
		_, name, _ := strings.Cut(key, "}:")
		sort, _, _ := strings.Cut(name, ":")
		return slices.Contains([]string{"stats", "meta", "kinds", "queues", "leases", "workers", "stream", "streams", "expiries"}, sort)
	})
}
