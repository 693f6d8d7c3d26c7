package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A trial is one run of one contender. It owns the servers and files that the run asks for.
type trial struct {
	ctx           context.Context
	quick         bool
	round, rounds int

	// note is printed beside the figure, if this run is the median.
	note string
	// gaveUp marks the value as a lower bound.
	gaveUp bool

	value    float64
	err      error
	cleanups []func()
}

// trialTimeout turns a lost job into an error rather than a hang.
const trialTimeout = 5 * time.Minute

func (t *trial) run(measure func(*trial) (float64, error)) {
	if t.err = t.ctx.Err(); t.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(t.ctx, trialTimeout)
	defer cancel()
	t.ctx = ctx
	runtime.GC() // nobody pays for another's garbage
	t.value, t.err = measure(t)
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	t.cleanups = nil
}

// cleanup calls f when the trial ends, last in first out.
func (t *trial) cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// size returns n, or a tenth of it under -quick.
func (t *trial) size(n int) int {
	if t.quick {
		return max(n/10, 1)
	}
	return n
}

// redis starts an empty redis-server and returns a client of it.
func (t *trial) redis() (*redis.Client, error) {
	addr, err := serveRedis(t)
	if err != nil {
		return nil, err
	}
	return t.dial(addr), nil
}

// dial returns a Redis client with default settings.
func (t *trial) dial(addr string) *redis.Client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	t.cleanup(func() { _ = rdb.Close() })
	return rdb
}

// tempDir returns an empty directory.
func (t *trial) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "baton-bench")
	if err == nil {
		t.cleanup(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

// rate calls work with a growing n until it lasts about a second, and returns that call's n a
// second. Slow and fast systems are thus timed for equally long, and the earlier calls warm them up.
func (t *trial) rate(work func(n int) (time.Duration, error)) (float64, error) {
	aim := 1200 * time.Millisecond
	if t.quick {
		aim /= 4
	}
	for n, warm := 200, false; ; warm = true {
		took, err := work(n)
		if err != nil {
			return 0, err
		}
		if warm && took > aim*2/3 {
			return float64(n) / took.Seconds(), nil
		}
		n = max(n, int(float64(n)*min(aim.Seconds()/took.Seconds(), 100)))
	}
}

// await polls until done reports true.
func await(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(every):
		}
	}
}
