package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed lua
var sources embed.FS

var (
	nowScript  = link("now")
	openScript = link("open")
)

// link puts the prelude before a script, and in place of a "--use" line those of its libraries that it has
// not met yet.
func link(name string) *redis.Script {
	return redis.NewScript(source("lib/prelude") + expand(name, map[string]bool{}))
}

func expand(name string, used map[string]bool) (linked string) {
	for line := range strings.Lines(source(name)) {
		libraries, uses := strings.CutPrefix(line, "--use ")
		if !uses {
			linked += line
			continue
		}
		for library := range strings.FieldsSeq(libraries) {
			if !used[library] {
				used[library] = true
				linked += expand("lib/"+library, used)
			}
		}
	}
	return linked
}

func source(name string) string {
	text, err := sources.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

// run calls a script. Its own arguments start at ARGV[2].
func (p *Partition) run(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	if err := p.open(ctx); err != nil {
		return failed(ctx, err)
	}
	return p.send(ctx, script, args)
}

func failed(ctx context.Context, err error) *redis.Cmd {
	cmd := redis.NewCmd(ctx)
	cmd.SetErr(err)
	return cmd
}

func (p *Partition) send(ctx context.Context, script *redis.Script, args []any) *redis.Cmd {
	return p.checked(ctx, script.Run(ctx, p.store.Redis, p.scriptKeys, p.store.withClock(args)...))
}

func (s *Store) withClock(args []any) []any { return append([]any{s.skew.Load()}, args...) }

// ErrFull means that Redis refused a write because it has reached maxmemory.
var ErrFull = errors.New("memory is full: let the workers drain it, or raise maxmemory")

// checked notes that a call failed, so that work which can go anywhere avoids this partition.
func (p *Partition) checked(ctx context.Context, cmd *redis.Cmd) *redis.Cmd {
	err := cmd.Err()
	if err == nil || ctx.Err() != nil {
		return cmd
	}
	p.failedAt.Store(time.Now().UnixMilli())
	if redis.IsOOMError(err) {
		err = ErrFull
	} else if IsScriptFailure(err) {
		p.store.Redis.HSet(ctx, p.key("meta"), "repair", 1) // if this fails too, so will the call's next try
	} else if cluster, ok := p.store.Redis.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx) // by itself it asks only after a redirection or a refused connection
	}
	cmd.SetErr(fmt.Errorf("redis: %w", err))
	return cmd
}

// IsScriptFailure reports whether a script stopped halfway, rather than Redis being away or refusing it.
func IsScriptFailure(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.Contains(reply.Error(), "script") && !redis.IsReadOnlyError(err) && !redis.IsNoReplicasError(err)
}

type mismatch struct{ error }

// IsMismatch reports whether Redis holds data laid out in another way, so that retrying cannot help.
func IsMismatch(err error) bool { return errors.As(err, &mismatch{}) }

func (p *Partition) open(ctx context.Context) error {
	if p.opened.Load() {
		return nil
	}
	count := len(p.store.Partitions)
	// Only the first partition has the same name whatever the count, so only it can tell that the count is
	// wrong. While it is down, the others serve only if they have been stamped before.
	first := p.store.Partitions[0]
	if p != first && !first.failedLately() {
		if err := first.open(ctx); IsMismatch(err) {
			return err
		}
	}
	r, err := replyOf(p.send(ctx, openScript, []any{Format, count, p == first || first.opened.Load()}))
	switch stored := r.texts(); {
	case err != nil:
		return err
	case stored[0] == "":
		if err := first.open(ctx); err != nil {
			return fmt.Errorf("the number of partitions cannot be checked: %w", err)
		}
		return p.open(ctx)
	case stored[0] != strconv.Itoa(Format):
		return mismatch{fmt.Errorf("the jobs under %s are stored in format %s, and this release of Baton reads format %d: upgrade it, or use another prefix", p.base, stored[0], Format)}
	case stored[1] != strconv.Itoa(count):
		return mismatch{fmt.Errorf("the jobs under %s are spread over %s partitions, not %d: set Partitions to %[2]s", p.base, stored[1], count)}
	}
	p.opened.Store(true)
	return nil
}

// A reply is a script's array. Our scripts fix its shape, so a wrong type reads as zero.
type reply []any

func replyOf(cmd *redis.Cmd) (reply, error) { return cmd.Slice() }

func (r reply) int(i int) int64   { n, _ := r[i].(int64); return n }
func (r reply) bool(i int) bool   { return r.int(i) != 0 }
func (r reply) text(i int) string { s, _ := r[i].(string); return s }
func (r reply) list(i int) reply  { l, _ := r[i].([]any); return l }

func (r reply) texts() []string {
	texts := make([]string, len(r))
	for i := range r {
		texts[i] = r.text(i)
	}
	return texts
}
