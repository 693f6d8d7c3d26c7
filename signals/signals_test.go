//go:build unix

package signals_test

import (
	"context"
	"os"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/baton/baton/signals"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFirstSignalSetsTheFlagAndSecondForces(t *testing.T) {
	watched := signals.Watch(t.Context())
	work := signals.Detach(watched)
	if signals.ShuttingDown(work) {
		t.Fatal("the flag was set before any signal")
	}
	raise := func(signal syscall.Signal) {
		if err := syscall.Kill(os.Getpid(), signal); err != nil {
			t.Fatal(err)
		}
	}

	raise(syscall.SIGTERM)
	<-watched.Done()
	select {
	case <-signals.Forced(work):
		t.Fatal("one signal forced the shutdown")
	case <-work.Done():
		t.Fatal("the signal cancelled the work")
	default:
	}
	if !signals.ShuttingDown(work) {
		t.Fatal("the flag is not set")
	}

	raise(syscall.SIGINT)
	<-signals.Forced(work)
}

func TestCancellingAContextSetsTheFlagToo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	work := signals.Detach(ctx)
	if cancel(); !signals.ShuttingDown(work) || !signals.ShuttingDown(ctx) || work.Err() != nil {
		t.Fatal("the flag should be set, and the work not cancelled")
	}
}
