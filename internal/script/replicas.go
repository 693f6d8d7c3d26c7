package script

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
)

// ErrNotReplicated means that the primary has a write and too few replicas confirmed it in time.
var ErrNotReplicated = errors.New("too few replicas confirmed the write")

// WaitsForReplicas reports whether [Script.RunDurably] does.
func (k *Keyspace) WaitsForReplicas() bool { return k.replicas > 0 }

func (p *Partition) sendDurably(ctx context.Context, script *redis.Script, args []any) (any, error) {
	if !p.keyspace.WaitsForReplicas() {
		return p.send(ctx, script, args)
	}
	reply, err := p.sendAndWait(ctx, script, args)
	// A pipeline to one node neither loads a script nor follows a redirection. A plain call does both.
	for try := range 3 {
		if err == nil || errors.Is(err, ErrNotReplicated) {
			break
		}
		if _, err := p.send(ctx, script, args); err != nil {
			return nil, err
		}
		time.Sleep(time.Duration(try) * 150 * time.Millisecond) // go-redis reloads the slots in the background
		reply, err = p.sendAndWait(ctx, script, args)
	}
	return reply, err
}

func (p *Partition) sendAndWait(ctx context.Context, script *redis.Script, args []any) (any, error) {
	primary, err := p.primary(ctx)
	if err != nil {
		return nil, err
	}
	k, pipe := p.keyspace, primary.Pipeline()
	cmd := script.EvalSha(ctx, pipe, p.scriptKeys(), args...)
	wait := pipe.Do(ctx, "wait", k.replicas, int64(job.MillisIn(k.replicaTimeout)))
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	if confirmed, _ := wait.Int(); confirmed < k.replicas {
		return nil, fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, confirmed, k.replicas, k.replicaTimeout)
	}
	return cmd.Result()
}
