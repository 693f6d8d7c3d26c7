package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/worker"
)

type jobRequest struct {
	Kind           string         `json:"kind"`
	Args           jsontext.Value `json:"args"`
	IdempotencyKey *string        `json:"idempotency_key"`
	RunAt          time.Time      `json:"run_at"`
	Priority       *int           `json:"priority"`
	Tags           []string       `json:"tags"`
}

// keyLife is how long an idempotency key lasts after its job has ended.
const keyLife = 24 * time.Hour

// An intake checks the jobs of one request, and reads each of their kinds once.
type intake struct {
	client *worker.Client
	kinds  map[string]*job.Kind // nil for one that is out of reach
}

func (s *server) newIntake() intake { return intake{s.client, map[string]*job.Kind{}} }

// accept makes the job that is the field of that name. Its error is Redis's.
func (in intake) accept(ctx context.Context, field string, r jobRequest) (job.Spec, []problem, error) {
	kind, err := in.kind(ctx, r.Kind)
	if err != nil {
		return job.Spec{}, nil, err
	}
	if kind == nil {
		const why = "it must name a kind that has the option worker.AllowAPI, and that a worker has published"
		return job.Spec{}, []problem{{joined(field, "kind"), why}}, nil
	}
	o := job.EnqueueOptions{Outside: true, At: r.RunAt, Priority: r.Priority, Tags: r.Tags, Headers: bridge.Headers(ctx, in.client, r.Kind, nil)}
	if r.IdempotencyKey != nil {
		// Baton's own keys have a tab, which this refuses.
		if err := job.CheckName("it", *r.IdempotencyKey); err != nil {
			return job.Spec{}, []problem{{joined(field, "idempotency_key"), err.Error()}}, nil
		}
		o.Once, o.OnceFor = *r.IdempotencyKey, keyLife
	}
	spec, err := kind.Accept(r.arguments(), o)
	if err == nil {
		return spec, nil, nil
	}
	if problems := r.optionProblems(field, kind); problems != nil {
		return job.Spec{}, problems, nil
	}
	return job.Spec{}, problemsIn(joined(field, "args"), err), nil
}

func (r jobRequest) arguments() []byte {
	if r.Args == nil {
		return []byte("{}")
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, r.Args) // readBody has checked the syntax
	return compact.Bytes()
}

// optionProblems tries each option alone, to name those at fault.
func (r jobRequest) optionProblems(field string, kind *job.Kind) (problems []problem) {
	try := func(name string, alone job.EnqueueOptions) {
		if _, err := kind.Template(alone); err != nil {
			problems = append(problems, problem{joined(field, name), err.Error()})
		}
	}
	try("run_at", job.EnqueueOptions{At: r.RunAt})
	try("priority", job.EnqueueOptions{Priority: r.Priority})
	try("tags", job.EnqueueOptions{Tags: r.Tags})
	return problems
}

func (in intake) kind(ctx context.Context, name string) (_ *job.Kind, err error) {
	if _, known := in.kinds[name]; !known {
		in.kinds[name], err = allowedKind(ctx, in.client, name)
	}
	return in.kinds[name], err
}

// allowedKind returns nil unless the API may reach the kind.
func allowedKind(ctx context.Context, client *worker.Client, name string) (*job.Kind, error) {
	if job.CheckName("kind", name) != nil {
		return nil, nil
	}
	kind, err := bridge.Store(client).Kind(ctx, name)
	if errors.Is(err, queue.ErrUnknownKind) || err == nil && !kind.API {
		return nil, nil
	}
	return kind, err
}
