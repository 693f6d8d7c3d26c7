package redistest

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"
)

// maxArguments is the most that the manual promises of one request.
const maxArguments = 3000

// argumentLimit fails a test whose client sends a request that a hosted server might refuse.
type argumentLimit struct{ t testing.TB }

func (l argumentLimit) check(cmds ...redis.Cmder) {
	for _, cmd := range cmds {
		if n := len(cmd.Args()); n > maxArguments {
			l.t.Errorf("a request of %s has %d arguments, and the limit is %d: see script.InParts", cmd.Name(), n, maxArguments)
		}
	}
}

func (argumentLimit) DialHook(next redis.DialHook) redis.DialHook { return next }

func (l argumentLimit) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		l.check(cmd)
		return next(ctx, cmd)
	}
}

func (l argumentLimit) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		l.check(cmds...)
		return next(ctx, cmds)
	}
}
