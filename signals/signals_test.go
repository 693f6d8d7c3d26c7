//go:build unix

package signals_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/signals"
)

// TestMain lets the test binary play a program that watches signals.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "watcher" {
		playWatcher()
	}
	goleak.VerifyTestMain(m)
}

// playWatcher prints its state at the start, and after each signal.
func playWatcher() {
	watched := signals.Watch(context.Background())
	work := signals.Detach(watched)
	seen := make(chan os.Signal, 1)
	signal.Notify(seen, syscall.SIGTERM, os.Interrupt)
	fmt.Println("stopping:", signals.ShuttingDown(work), work.Err())
	for {
		select {
		case <-signals.Forced(work):
			signal.Stop(seen)
			fmt.Println("forced")
			time.Sleep(time.Minute)
		case <-seen:
			<-watched.Done()
			fmt.Println("stopping:", signals.ShuttingDown(work), work.Err())
		}
	}
}

func TestOnlyASecondInterruptForces(t *testing.T) {
	const term, interrupt = syscall.SIGTERM, syscall.SIGINT
	for name, harmless := range map[string][]syscall.Signal{
		"Ctrl-C":             {interrupt},
		"after many SIGTERM": {term, term, term, interrupt, term},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, os.Args[0], "watcher")
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(out)
			expect := func(want string) {
				t.Helper()
				if !lines.Scan() || lines.Text() != want {
					t.Errorf("the process says %q, want %q", lines.Text(), want)
				}
			}
			expect("stopping: false <nil>")
			for _, sig := range harmless {
				_ = cmd.Process.Signal(sig)
				expect("stopping: true <nil>")
			}
			_ = cmd.Process.Signal(interrupt)
			for lines.Scan() && lines.Text() != "forced" {
			}
			_ = cmd.Process.Signal(term)
			_ = cmd.Process.Signal(interrupt)
			if err := cmd.Wait(); fmt.Sprint(err) != "signal: interrupt" {
				t.Errorf("after a third SIGINT it ended with %v", err)
			}
		})
	}
}

func TestCancellingAContextSetsTheFlagToo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	work := signals.Detach(ctx)
	cancel()
	if !signals.ShuttingDown(work) || !signals.ShuttingDown(ctx) || work.Err() != nil {
		t.Fatal("the flag should be set, and the work not cancelled")
	}
}
