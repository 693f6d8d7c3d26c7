package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

const (
	// planVariable makes this program a worker.
	planVariable = "BATON_DEMO_WORKER"
	keyPrefix    = "baton-demo"
	lease        = 2 * time.Second // the default is 8 s
)

// A plan tells a worker process where to work, and how slowly.
type plan struct {
	Redis, Store, Queue string
	PerRow              time.Duration
	Share               int64 // the row on which it waits to be replaced, or 0 for none
}

// What a worker process prints.
const (
	saidUp      = "up"
	saidWorking = "working"
	saidAtShare = "at share"
)

// work is the main function of a worker process.
func work(ctx context.Context, encoded string) error {
	var p plan
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // so as not to outlive the demo
		stop()
	}()

	bucket, err := checkpoint.Open(ctx, p.Store)
	if err != nil {
		return err
	}
	client, err := worker.Connect(ctx, p.Redis, worker.Prefix(keyPrefix))
	if err != nil {
		return err
	}
	defer client.Close()
	w := worker.New(client, worker.Config{Queues: map[string]int{p.Queue: 1}, Lease: lease, Logger: slog.New(slog.DiscardHandler)})
	handleClean(w, bucket, p.pace())
	fmt.Println(saidUp)
	return w.Run(ctx)
}

// pace slows the job down, so that signals land in the middle of it.
func (p plan) pace() iteration.Option {
	var rows int64
	var began time.Time
	return iteration.On(iteration.Callbacks{Around: func(ctx context.Context, unit func(context.Context) error) error {
		rows++
		if rows == 1 {
			began = time.Now()
			fmt.Println(saidWorking)
		}
		time.Sleep(time.Until(began.Add(time.Duration(rows) * p.PerRow)))
		if rows == p.Share {
			fmt.Println(saidAtShare)
			for !signals.ShuttingDown(ctx) {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(10 * time.Millisecond) // for the worker to tell its jobs
		}
		return unit(ctx)
	}})
}

// A process is a worker, as the demo sees it.
type process struct {
	cmd                          *exec.Cmd
	stdin                        io.Closer
	up, working, atShare, exited chan struct{}
}

// start returns a worker once it is running.
func (d *demo) start(ctx context.Context, p plan) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p.Redis, p.Store, p.Queue = d.redis, d.bucket.URL(), d.name
	encoded, _ := json.Marshal(p) // only numbers and text
	w := &process{
		cmd: exec.Command(self),
		up:  make(chan struct{}), working: make(chan struct{}), atShare: make(chan struct{}), exited: make(chan struct{}),
	}
	w.cmd.Env, w.cmd.Stderr = append(os.Environ(), planVariable+"="+string(encoded)), os.Stderr
	if w.stdin, err = w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	d.workers = append(d.workers, w)
	go w.listen(stdout)

	select {
	case <-w.up:
		return w, nil
	case <-w.exited:
		return nil, fmt.Errorf("worker process %d did not start", w.pid())
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (w *process) listen(stdout io.Reader) {
	events := map[string]chan struct{}{saidUp: w.up, saidWorking: w.working, saidAtShare: w.atShare}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if event, ok := events[lines.Text()]; ok {
			close(event)
		}
	}
	_ = w.cmd.Wait() // a killed worker fails by design
	close(w.exited)
}

func (w *process) pid() int { return w.cmd.Process.Pid }

func (w *process) terminate() {
	if err := w.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		w.stdin.Close() // Windows has no SIGTERM
	}
	<-w.exited
}

func (w *process) kill() {
	_ = w.cmd.Process.Kill()
	<-w.exited
}
