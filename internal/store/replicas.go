package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrNotReplicated means that the primary has a write and too few replicas confirmed it in time.
var ErrNotReplicated = errors.New("too few replicas confirmed the write")

// runDurably is run for the writes that users can ask to have replicated. The script must write
// something even when it is a repeat, since WAIT covers only what its own connection wrote.
func (p *Partition) runDurably(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	if p.store.replicas == 0 {
		return p.run(ctx, script, args...)
	}
	if err := p.open(ctx); err != nil {
		return failed(ctx, err)
	}
	cmd := p.sendAndWait(ctx, script, args)
	// A pipeline to one node neither loads a script nor follows a redirection. A plain call does both.
	for try := range 3 {
		if err := cmd.Err(); err == nil || errors.Is(err, ErrNotReplicated) {
			break
		}
		if cmd = p.send(ctx, script, args); cmd.Err() != nil {
			return cmd
		}
		time.Sleep(time.Duration(try) * 150 * time.Millisecond) // go-redis reloads the slots in the background
		cmd = p.sendAndWait(ctx, script, args)
	}
	return p.checked(ctx, cmd)
}

func (p *Partition) sendAndWait(ctx context.Context, script *redis.Script, args []any) *redis.Cmd {
	primary, err := p.primary(ctx)
	if err != nil {
		return failed(ctx, err)
	}
	s, pipe := p.store, primary.Pipeline()
	cmd := script.EvalSha(ctx, pipe, p.scriptKeys, s.withClock(args)...)
	wait := pipe.Do(ctx, "wait", s.replicas, int64(MillisIn(s.replicaTimeout)))
	if _, err := pipe.Exec(ctx); err != nil {
		return failed(ctx, err)
	}
	if confirmed, _ := wait.Int(); confirmed < s.replicas {
		return failed(ctx, fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, confirmed, s.replicas, s.replicaTimeout))
	}
	return cmd
}
