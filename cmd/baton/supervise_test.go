//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

var (
	pacedImport = worker.Define[string]("supervised.import", worker.Keep(time.Hour))
	heldJob     = worker.Define[int]("supervised.held")
)

// The test binary also plays the supervisor and its workers.
func init() {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "supervise":
		main()
	case "patient-worker":
		ctx := signals.Watch(context.Background())
		fmt.Println("ready", os.Getpid())
		<-ctx.Done()
		fmt.Println("waiting")
		<-signals.Forced(ctx)
		fmt.Println("forced")
		os.Exit(0)
	case "supervised-worker":
		if err := supervisedWorker(os.Args[2], os.Args[3]); err != nil {
			panic(err)
		}
		os.Exit(0)
	}
}

// supervisedWorker holds jobs until the key "release" exists, and imports slowly until "finish" does.
func supervisedWorker(url, dir string) error {
	ctx := signals.Watch(context.Background())
	client, err := worker.Connect(ctx, url)
	if err != nil {
		return err
	}
	bucket, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	rdb := bridge.Store(client).Redis
	w := worker.New(client, worker.Config{Concurrency: 4})
	heldJob.Handle(w, func(ctx context.Context, _ *worker.Job[int]) error {
		for rdb.Exists(ctx, "release").Val() == 0 && !signals.ShuttingDown(ctx) {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	type row struct {
		N int `csv:"n"`
	}
	pacedImport.Handle(w, func(ctx context.Context, job *worker.Job[string]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.CSV[row](bucket, "rows.csv"), func(ctx context.Context, r row) error {
			if rdb.Exists(ctx, "finish").Val() == 0 {
				time.Sleep(50 * time.Millisecond)
			}
			return rdb.RPush(ctx, job.Args, r.N).Err()
		})
		return err
	})
	return w.Run(ctx)
}

func startSupervisor(t *testing.T, flags string, command ...string) (*exec.Cmd, *testenv.Process) {
	t.Helper()
	cmd := exec.Command(os.Args[0], append(strings.Fields("supervise "+flags+" --"), command...)...)
	p, err := testenv.Start(cmd, "worker started")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop(syscall.SIGTERM) })
	return cmd, p
}

func whileSupervising(t *testing.T, p *testenv.Process, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s:\n%s", what, p.Output())
		}
	}
}

func TestSuperviseTakesABurstUpAndDownInTheMiddleOfImports(t *testing.T) {
	ctx, dir, url := t.Context(), t.TempDir(), "redis://"+redistest.Real(t).Addr()
	client, err := worker.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	rdb := bridge.Store(client).Redis
	var rows []string
	for n := range 2000 {
		rows = append(rows, strconv.Itoa(n))
	}
	if err := os.WriteFile(filepath.Join(dir, "rows.csv"), []byte("n\n"+strings.Join(rows, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}

	cmd, p := startSupervisor(t, "--min 1 --max 3 --within 2s --assume 1m --window 300ms --interval 50ms --redis "+url,
		os.Args[0], "supervised-worker", url, dir)
	awaitFleet := func(workers, jobs int) {
		t.Helper()
		whileSupervising(t, p, fmt.Sprint(workers, " workers run ", jobs, " jobs"), func() bool {
			live, running, err := bridge.Store(client).Workers(ctx)
			return err == nil && len(live) == workers && len(running) == jobs
		})
	}
	ids := map[string]string{}
	startImport := func(name string) {
		t.Helper()
		if ids[name], err = pacedImport.Enqueue(ctx, client, name); err != nil {
			t.Fatal(err)
		}
		whileSupervising(t, p, name+" is under way", func() bool { return rdb.LLen(ctx, name).Val() > 2 })
	}

	startImport("before")
	awaitFleet(1, 1)
	if _, err := heldJob.EnqueueMany(ctx, client, make([]int, 9)); err != nil {
		t.Fatal(err)
	}
	awaitFleet(3, 10)
	startImport("during") // the first worker is full, so this one lands on a worker that will go
	rdb.Set(ctx, "release", 1, 0)
	awaitFleet(1, 2)
	rdb.Set(ctx, "finish", 1, 0)

	for name, interruptions := range map[string]int{"before": 0, "during": 1} {
		var status *worker.Status
		whileSupervising(t, p, name+" has ended", func() bool {
			status, err = client.Status(ctx, ids[name])
			return err == nil && status.State.Ended()
		})
		if status.State != worker.Completed || status.Interruptions < interruptions || status.Errors+status.Crashes > 0 {
			t.Errorf("%s: %+v", name, status)
		}
		if got := rdb.LRange(ctx, name, 0, -1).Val(); !slices.Equal(got, rows) {
			t.Errorf("%s imported %d rows, want each of %d once", name, len(got), len(rows))
		}
	}
	p.Stop(syscall.SIGTERM)
	if live, _, err := bridge.Store(client).Workers(ctx); !cmd.ProcessState.Success() || len(live) > 0 || err != nil {
		t.Errorf("%v, leaving %d workers (%v):\n%s", cmd.ProcessState, len(live), err, p.Output())
	}
}

func TestSuperviseHurriesOnlyAtASecondInterruptAndNeedsNoRedisForAFixedCount(t *testing.T) {
	cmd, p := startSupervisor(t, "--min 1 --max 1 --boot 1h --redis none", os.Args[0], "patient-worker")
	send := func(sig syscall.Signal, await string, count int) {
		t.Helper()
		if err := p.Signal(sig); err != nil {
			t.Fatal(err)
		}
		whileSupervising(t, p, fmt.Sprint(count, " say ", await), func() bool { return strings.Count(p.Output(), await) == count })
	}
	send(0, "ready", 1)
	send(syscall.SIGHUP, "ready", 2)
	send(syscall.SIGTERM, "waiting", 2)
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGTERM} {
		// As systemd does, signal the workers too.
		for _, m := range regexp.MustCompile(`ready (\d+)`).FindAllStringSubmatch(p.Output(), -1) {
			pid, _ := strconv.Atoi(m[1])
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		send(sig, "waiting", 2)
		time.Sleep(150 * time.Millisecond) // keeps the signals apart, and leaves room for one to be passed on
	}
	if strings.Contains(p.Output(), "forced") {
		t.Fatalf("a worker skipped its wait:\n%s", p.Output())
	}
	send(syscall.SIGINT, "forced", 2)
	<-p.Exited()
	if !cmd.ProcessState.Success() {
		t.Errorf("%v:\n%s", cmd.ProcessState, p.Output())
	}
}

func TestSuperviseNamesWhatIsWrong(t *testing.T) {
	for line, cause := range map[string]string{
		"supervise":                             "give the worker's command",
		"supervise --min 3 --max 2 -- sh":       "--min 3 is above --max 2",
		"supervise --min 1001 --max 1001 -- sh": "from 0 to 1000",
		"supervise -- ./no-such-worker":         "no-such-worker",
		"supervise --queue imports=0s -- sh":    "above zero",
	} {
		if got := baton(t, strings.Fields(line)...); got.code == 0 || !strings.Contains(got.stderr, cause) {
			t.Errorf("%s: got %+v, want %q", line, got, cause)
		}
	}
}
