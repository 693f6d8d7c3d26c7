package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/checkpoint"
)

// A memoryBucket is an object store that keeps checksums and tags, as Cloud Storage does.
type memoryBucket struct {
	mu      sync.Mutex
	objects map[string]object
	version int
}

type object struct {
	checkpoint.Object
	content []byte
}

func (b *memoryBucket) URL() string { return "sim://store" }

func (b *memoryBucket) get(name string) (object, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	o, ok := b.objects[name]
	return o, ok
}

func (b *memoryBucket) Stat(_ context.Context, name string) (checkpoint.Object, error) {
	o, ok := b.get(name)
	if !ok {
		return o.Object, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return o.Object, nil
}

func (b *memoryBucket) Read(_ context.Context, want checkpoint.Object, offset int64) (io.ReadCloser, error) {
	o, ok := b.get(want.Name)
	if !ok || o.Version != want.Version {
		return nil, checkpoint.ErrChanged
	}
	return io.NopCloser(bytes.NewReader(o.content[min(offset, o.Size):])), nil
}

func (b *memoryBucket) Write(_ context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	content, err := io.ReadAll(r)
	if err != nil {
		return checkpoint.Object{}, err
	}
	var sum checkpoint.Checksum
	_, _ = sum.Write(content)
	if opts.Want != nil && *opts.Want != sum {
		return checkpoint.Object{}, checkpoint.ErrChecksum
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	standing := checkpoint.Absent
	if old, ok := b.objects[name]; ok {
		standing = old.Version
	}
	if opts.IfVersion != "" && opts.IfVersion != standing {
		return checkpoint.Object{}, checkpoint.ErrChanged
	}
	b.version++
	o := checkpoint.Object{Name: name, Version: strconv.Itoa(b.version), Size: sum.Size, CRC32C: sum.CRC32C, Tag: opts.Tag, Modified: time.Now()}
	b.objects[name] = object{o, content}
	return o, nil
}

func (b *memoryBucket) Compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	var parts []io.Reader
	for _, source := range sources {
		part, err := b.Read(ctx, source, 0)
		if err != nil {
			return checkpoint.Object{}, err
		}
		parts = append(parts, part)
	}
	return b.Write(ctx, name, io.MultiReader(parts...), opts)
}

func (b *memoryBucket) List(_ context.Context, prefix string) iter.Seq2[checkpoint.Object, error] {
	return func(yield func(checkpoint.Object, error) bool) {
		b.mu.Lock()
		names := slices.Sorted(maps.Keys(b.objects))
		b.mu.Unlock()
		for _, name := range names {
			if o, ok := b.get(name); ok && strings.HasPrefix(name, prefix) && !yield(o.Object, nil) {
				return
			}
		}
	}
}

func (b *memoryBucket) Delete(_ context.Context, name string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, name)
	return nil
}
