package testutil

import (
	"context"
	"io"
	"iter"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/segment"
)

// A BucketCall is one call of a [checkpoint.Bucket].
type BucketCall struct {
	Method string // "Stat", "Read", "Write", "Compose", "List" or "Delete"
	Name   string // the object, or the prefix of a List or a Clear
}

// A FaultyBucket makes a store fail, or wait, where a test wants it to. Its
// hooks are optional, and are called from several goroutines.
type FaultyBucket struct {
	checkpoint.Bucket

	// Before runs ahead of every call. If it returns an error, the call fails
	// with it and changes nothing. While it blocks, the store is slow.
	Before func(context.Context, BucketCall) error

	// After runs once a Write, Compose or Delete has succeeded. If it returns
	// an error, the call fails all the same, as when a reply is lost.
	After func(context.Context, BucketCall) error
}

func (c BucketCall) pass(ctx context.Context, hook func(context.Context, BucketCall) error) error {
	if hook == nil {
		return nil
	}
	return hook(ctx, c)
}

func (b FaultyBucket) change(ctx context.Context, call BucketCall, do func() (checkpoint.Object, error)) (obj checkpoint.Object, err error) {
	err = call.pass(ctx, b.Before)
	if err == nil {
		obj, err = do()
	}
	if err == nil {
		err = call.pass(ctx, b.After)
	}
	if err != nil {
		return checkpoint.Object{}, err
	}
	return obj, nil
}

// Stat implements [checkpoint.Bucket].
func (b FaultyBucket) Stat(ctx context.Context, name string) (checkpoint.Object, error) {
	if err := (BucketCall{"Stat", name}).pass(ctx, b.Before); err != nil {
		return checkpoint.Object{}, err
	}
	return b.Bucket.Stat(ctx, name)
}

// Read implements [checkpoint.Bucket].
func (b FaultyBucket) Read(ctx context.Context, obj checkpoint.Object, offset int64) (io.ReadCloser, error) {
	if err := (BucketCall{"Read", obj.Name}).pass(ctx, b.Before); err != nil {
		return nil, err
	}
	return b.Bucket.Read(ctx, obj, offset)
}

// List implements [checkpoint.Bucket].
func (b FaultyBucket) List(ctx context.Context, prefix string) iter.Seq2[checkpoint.Object, error] {
	if err := (BucketCall{"List", prefix}).pass(ctx, b.Before); err != nil {
		return func(yield func(checkpoint.Object, error) bool) { yield(checkpoint.Object{}, err) }
	}
	return b.Bucket.List(ctx, prefix)
}

// Write implements [checkpoint.Bucket].
func (b FaultyBucket) Write(ctx context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	return b.change(ctx, BucketCall{"Write", name}, func() (checkpoint.Object, error) {
		return b.Bucket.Write(ctx, name, r, opts)
	})
}

// Compose implements [checkpoint.Bucket].
func (b FaultyBucket) Compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	return b.change(ctx, BucketCall{"Compose", name}, func() (checkpoint.Object, error) {
		return b.Bucket.Compose(ctx, name, sources, opts)
	})
}

// Delete implements [checkpoint.Bucket].
func (b FaultyBucket) Delete(ctx context.Context, name string) error {
	_, err := b.change(ctx, BucketCall{"Delete", name}, func() (checkpoint.Object, error) {
		return checkpoint.Object{}, b.Bucket.Delete(ctx, name)
	})
	return err
}

// Group implements [checkpoint.Grouper], as the store itself would be asked.
func (b FaultyBucket) Group(sources []checkpoint.Object) [][]checkpoint.Object {
	return segment.Group(b.Bucket, sources)
}

// MinCopySize implements [checkpoint.Copier]. It is 0 unless the store is one.
func (b FaultyBucket) MinCopySize() int64 { return segment.MinCopySize(b.Bucket) }

// Clear implements [checkpoint.Clearer]. The hooks see one Delete of the prefix
// if the store is a Clearer, and otherwise a List and a Delete of each object.
func (b FaultyBucket) Clear(ctx context.Context, prefix string) error {
	clearer, ok := b.Bucket.(checkpoint.Clearer)
	if !ok {
		return leftover.Clear(ctx, struct{ checkpoint.Bucket }{b}, prefix)
	}
	_, err := b.change(ctx, BucketCall{"Delete", prefix}, func() (checkpoint.Object, error) {
		return checkpoint.Object{}, clearer.Clear(ctx, prefix)
	})
	return err
}
