package script

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// A Script is a .lua file, with the types that it takes and returns.
type Script[Request, Reply any] struct {
	link func() (*Program, error)
}

// New declares a script of a set. It is for package variables.
func New[Request, Reply any](set *Set, file string) Script[Request, Reply] {
	link := sync.OnceValues(func() (*Program, error) {
		return set.link(file, reflect.TypeFor[Request](), reflect.TypeFor[Reply]())
	})
	set.links = append(set.links, link)
	return Script[Request, Reply]{link}
}

// Run calls the script on a partition.
func (s Script[Request, Reply]) Run(ctx context.Context, p *Partition, request Request) (reply Reply, _ error) {
	if err := p.Open(ctx); err != nil {
		return reply, err
	}
	return s.call(ctx, p, &request, (*Partition).send)
}

// RunDurably is Run for the writes that users can ask to have replicated. The script must write
// something even when it is a repeat, since WAIT covers only what its own connection wrote.
func (s Script[Request, Reply]) RunDurably(ctx context.Context, p *Partition, request Request) (reply Reply, _ error) {
	if err := p.Open(ctx); err != nil {
		return reply, err
	}
	return s.call(ctx, p, &request, (*Partition).sendDurably)
}

type sender func(p *Partition, ctx context.Context, script *redis.Script, args []any) (any, error)

func (s Script[Request, Reply]) call(ctx context.Context, p *Partition, request *Request, send sender) (reply Reply, _ error) {
	program, err := s.link()
	if err != nil {
		return reply, err
	}
	args := append(make([]any, 0, 16), p.keyspace.skew.Load())
	read, err := send(p, ctx, program.redis, fit(appendStruct(args, reflect.ValueOf(request).Elem(), true)))
	if err != nil {
		return reply, p.failed(ctx, program, err)
	}
	if err := decode(read, reflect.ValueOf(&reply).Elem()); err != nil {
		return *new(Reply), fmt.Errorf("the reply of %s: %w", program.Name, err)
	}
	return reply, nil
}

func (p *Partition) send(ctx context.Context, script *redis.Script, args []any) (any, error) {
	return script.Run(ctx, p.Redis, p.scriptKeys(), args...).Result()
}

// ErrFull means that Redis refused a write because it has reached maxmemory.
var ErrFull = errors.New("memory is full: let the workers drain it, or raise maxmemory")

// failed does what the failure of a call needs, and returns the error for its caller.
func (p *Partition) failed(ctx context.Context, program *Program, err error) error {
	if ctx.Err() != nil {
		return err
	}
	p.NoteFailure()
	if redis.IsOOMError(err) {
		err = ErrFull
	} else if IsFailure(err) {
		err = failure{program, err}
	} else if cluster, ok := p.Redis.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx) // by itself it asks only after a redirection or a refused connection
	}
	return fmt.Errorf("redis: %w", err)
}

// IsFailure reports whether a script stopped halfway, rather than Redis being away or refusing it.
func IsFailure(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.Contains(reply.Error(), "script") && !redis.IsReadOnlyError(err) && !redis.IsNoReplicasError(err)
}

// A failure is an error from Lua, with the lines that it names traced back to their files.
type failure struct {
	program *Program
	err     error
}

// lineNumber matches how Redis and miniredis name a line.
var lineNumber = regexp.MustCompile(`(?:@?user_script: ?|<string>:|\B:)(\d+)`)

func (f failure) Error() string {
	return f.program.Name + ": " + lineNumber.ReplaceAllStringFunc(f.err.Error(), func(place string) string {
		n, _ := strconv.Atoi(lineNumber.FindStringSubmatch(place)[1]) // one that is too long stays as it is
		if n < 1 || n > len(f.program.Lines) {
			return place
		}
		return f.program.Lines[n-1].Place()
	})
}

func (f failure) Unwrap() error { return f.err }
