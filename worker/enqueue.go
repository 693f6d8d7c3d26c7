package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A DuplicateError says that no job was enqueued because one exists already: see [Unique],
// [IdempotencyKey] and [DiscardOnConflict].
type DuplicateError struct {
	ID string // the job that exists
}

func (e *DuplicateError) Error() string { return "job " + e.ID + " exists already" }

// Enqueue stores a job and returns its ID. Once it has returned nil the job runs at least once; after
// an error from Redis it may or may not. With a [DuplicateError] it returns the existing job's ID.
// Arguments may take 1 MiB as JSON.
func (k *Kind[A]) Enqueue(ctx context.Context, c *Client, args A, options ...EnqueueOption) (string, error) {
	results, err := k.enqueue(ctx, c, []A{args}, options)
	if err != nil {
		return "", err
	}
	return only(results)
}

func only(results []queue.Enqueued) (string, error) {
	if results[0].Duplicate {
		return results[0].ID, &DuplicateError{results[0].ID}
	}
	return results[0].ID, nil
}

// EnqueueMany stores a job for each of args, up to a thousand in a round trip, and returns their IDs. A
// duplicate gets the existing job's ID and is no error. If any arguments are refused, nothing is stored.
// After an error from Redis, the jobs with an empty ID may not have been stored.
func (k *Kind[A]) EnqueueMany(ctx context.Context, c *Client, args []A, options ...EnqueueOption) ([]string, error) {
	results, err := k.enqueue(ctx, c, args, options)
	ids := make([]string, len(args))
	for i := range results {
		ids[i] = results[i].ID
	}
	return ids, err
}

func (k *Kind[A]) enqueue(ctx context.Context, c *Client, args []A, options []EnqueueOption) ([]queue.Enqueued, error) {
	specs, err := k.specs(ctx, c, args, options, nil)
	if err != nil {
		return nil, err
	}
	results, err := bridge.Enqueue(ctx, c, specs)
	return results, enqueueError(k.Name(), err)
}

func (k *Kind[A]) specs(ctx context.Context, c *Client, args []A, options []EnqueueOption, parent *job.Parent) ([]job.Spec, error) {
	template := k.usual
	if len(options) > 0 || bridge.HasHooks(c) || parent != nil {
		o := c.enqueueOptions(ctx, k.Name(), options)
		o.Parent = parent
		if len(args) > 1 && (o.Once != "" || o.UniqueKey != "") {
			return nil, enqueueError(k.Name(), errors.New("an idempotency or unique key names one job, and there are several"))
		}
		var err error
		template, err = k.data.Template(o)
		if err != nil {
			return nil, enqueueError(k.Name(), err)
		}
	}
	specs := make([]job.Spec, len(args))
	for i := range args {
		encoded, err := k.encode(&args[i])
		if err == nil {
			specs[i], err = template.Spec(encoded)
		}
		if err != nil && len(args) > 1 {
			err = fmt.Errorf("job %d of %d: %w", i+1, len(args), err)
		}
		if err != nil {
			return nil, enqueueError(k.Name(), err)
		}
	}
	return specs, nil
}

// Enqueue stores a job of a kind that this program need not know, under the rules that a worker has
// published for it. The arguments are JSON, of the kind's latest version, and must have every field that is
// not a pointer, omitempty or omitzero, each of its type. Otherwise it is like [Kind.Enqueue].
func (c *Client) Enqueue(ctx context.Context, kind string, args []byte, options ...EnqueueOption) (string, error) {
	s := bridge.Store(c)
	k, err := s.Kind(ctx, kind)
	if err != nil {
		return "", err
	}
	spec, err := k.Accept(args, c.enqueueOptions(ctx, kind, options))
	if err != nil {
		return "", enqueueError(kind, err)
	}
	results, err := bridge.Enqueue(ctx, c, []job.Spec{spec})
	if err != nil {
		return "", enqueueError(kind, err)
	}
	return only(results)
}

func (c *Client) enqueueOptions(ctx context.Context, kind string, options []EnqueueOption) job.EnqueueOptions {
	var o job.EnqueueOptions
	for _, option := range options {
		option.enqueue(&o)
	}
	o.Headers = bridge.Headers(ctx, c, kind, o.Headers)
	return o
}

func enqueueError(kind string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("enqueue %s: %w", kind, err)
}
