package redistest

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// ErrInjected is the error of a call that a [Fault] broke. Like a dropped connection, it is an [io.EOF].
var ErrInjected = fmt.Errorf("redistest: injected fault: %w", io.EOF)

// Always, as a number of calls, makes a fault last until it is cleared.
const Always = 1 << 30

// A Match chooses commands. A pipeline is chosen if any of its commands is.
type Match func(redis.Cmder) bool

// Any matches every command.
func Any(redis.Cmder) bool { return true }

// Scripts matches every call of a Lua script.
func Scripts(cmd redis.Cmder) bool { return strings.HasPrefix(cmd.Name(), "eval") }

// Containing matches commands with text in their name or in an argument.
func Containing(text string) Match {
	return func(cmd redis.Cmder) bool {
		return slices.ContainsFunc(cmd.Args(), func(arg any) bool {
			if b, ok := arg.([]byte); ok {
				arg = string(b)
			}
			return strings.Contains(fmt.Sprint(arg), text)
		})
	}
}

// A Fault disturbs some of a client's calls. It acts above go-redis's own retries, so the caller
// sees each failure, and leaves Pub/Sub connections alone. It is safe for concurrent use.
type Fault struct {
	match   Match
	disturb func(send func() error) error
	left    atomic.Int64
	hits    atomic.Int64
}

// Fail makes the next n matching calls return [ErrInjected] without reaching the server.
func Fail(rdb redis.UniversalClient, n int, match Match) *Fault {
	return inject(rdb, n, match, func(func() error) error { return ErrInjected })
}

// LoseReply lets the next n matching calls run on the server, and then return [ErrInjected].
func LoseReply(rdb redis.UniversalClient, n int, match Match) *Fault {
	return inject(rdb, n, match, func(send func() error) error {
		if err := send(); unknownScript(err) {
			return err
		}
		return ErrInjected
	})
}

// Repeat sends the next n matching calls twice and returns the second reply, as go-redis does when
// it loses the first.
func Repeat(rdb redis.UniversalClient, n int, match Match) *Fault {
	return inject(rdb, n, match, func(send func() error) error {
		if err := send(); unknownScript(err) {
			return err
		}
		return send()
	})
}

func inject(rdb redis.UniversalClient, n int, match Match, disturb func(func() error) error) *Fault {
	f := &Fault{match: match, disturb: disturb}
	f.Arm(n)
	rdb.AddHook(hook{f})
	return f
}

// Arm applies the fault to the next n matching calls. To start one in the middle of a test, create
// it beforehand with n = 0: go-redis does not promise that a busy client can take a new hook.
func (f *Fault) Arm(n int) { f.left.Store(int64(n)) }

// Clear ends the fault.
func (f *Fault) Clear() { f.Arm(0) }

// Hits returns how many calls the fault has disturbed.
func (f *Fault) Hits() int { return int(f.hits.Load()) }

func (f *Fault) apply(cmds []redis.Cmder, send func() error) error {
	if !slices.ContainsFunc(cmds, f.match) || f.left.Add(-1) < 0 {
		return send()
	}
	err := f.disturb(send)
	if unknownScript(err) { // nothing ran: save the fault for the EVAL that follows
		f.left.Add(1)
		return err
	}
	f.hits.Add(1)
	if err == ErrInjected { //nolint:errorlint // returned bare by disturb
		for _, cmd := range cmds {
			cmd.SetErr(err)
		}
	}
	return err
}

func unknownScript(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") }

type hook struct{ *Fault }

func (hook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return h.apply([]redis.Cmder{cmd}, func() error { return next(ctx, cmd) })
	}
}

func (h hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return h.apply(cmds, func() error { return next(ctx, cmds) })
	}
}
