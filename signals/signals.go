// Package signals turns SIGTERM and SIGINT into a flag that work checks between units, rather than a
// cancellation that tears the unit in flight.
//
// The flag travels in a context, and is set when that context ends. So a program that handles signals
// itself needs nothing from this package: it cancels the context that it gave to the worker.
package signals

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

type (
	flagKey   struct{}
	forcedKey struct{}
)

// Watch returns a context that ends at the first SIGTERM or SIGINT. A second SIGINT, as from a person who
// presses Ctrl-C again, closes [Forced], and a third kills the process. More SIGTERMs do nothing, because
// platforms send several for one stop. Watching ends with parent.
func Watch(parent context.Context) context.Context {
	// Each has its own channel, so that no burst of SIGTERMs crowds out a SIGINT.
	terms, interrupts := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(terms, syscall.SIGTERM)
	signal.Notify(interrupts, os.Interrupt)
	forced := make(chan struct{})
	ctx, cancel := context.WithCancelCause(context.WithValue(parent, forcedKey{}, forced))
	go func() {
		defer signal.Stop(terms)
		defer signal.Stop(interrupts)
		for interrupted := 0; ; {
			var sig os.Signal
			select {
			case <-parent.Done():
				cancel(nil)
				return
			case sig = <-terms:
			case sig = <-interrupts:
				interrupted++
			}
			cancel(fmt.Errorf("received signal: %v", sig))
			if sig == os.Interrupt && interrupted == 2 {
				signal.Stop(interrupts)
				close(forced)
			}
		}
	}()
	return ctx
}

// Detach returns a context for work that should finish its unit: the end of ctx does not cancel it, but
// sets its [ShuttingDown] flag. Handlers are given such a context.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), flagKey{}, ctx)
}

// ShuttingDown reports whether ctx, or the context that it was detached from, has ended.
func ShuttingDown(ctx context.Context) bool {
	if flag, ok := ctx.Value(flagKey{}).(context.Context); ok {
		return flag.Err() != nil
	}
	return ctx.Err() != nil
}

// Forced returns a channel that a second SIGINT closes. It never closes unless ctx comes from [Watch].
func Forced(ctx context.Context) <-chan struct{} {
	forced, _ := ctx.Value(forcedKey{}).(chan struct{})
	return forced
}
