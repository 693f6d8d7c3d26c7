package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
)

// ErrUnknownKind means that no worker has published a kind.
var ErrUnknownKind = errors.New("no worker has published this kind: start one that handles it")

// Kind reads the published definition of a kind's latest version, as the last worker to start has it.
func (s *Store) Kind(ctx context.Context, name string) (*job.Kind, error) {
	if err := job.CheckName("kind", name); err != nil {
		return nil, err
	}
	p := s.Route("")
	k, err := p.kind(ctx, name)
	if err != nil || k.Latest <= 1 {
		return k, err
	}
	return p.kind(ctx, job.StoredKind(name, k.Latest))
}

// KindOfTask reads the definition for a recurring task. Version 0 is that of a task which was stored before
// any worker had published its kind, and means the first version that one did.
func (s *Store) KindOfTask(ctx context.Context, name string, version int) (_ *job.Kind, err error) {
	p := s.Partitions[0]
	if version == 0 {
		version, err = s.Redis.HGet(ctx, p.Key("kinds:first"), name).Int()
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	return p.kind(ctx, job.StoredKind(name, version))
}

func (p *Partition) kind(ctx context.Context, stored string) (*job.Kind, error) {
	text, err := p.Redis.HGet(ctx, p.Key("kinds"), stored).Result()
	if errors.Is(err, redis.Nil) {
		name, _ := job.SplitKind(stored)
		return nil, fmt.Errorf("kind %q: %w", name, ErrUnknownKind)
	}
	kinds, err := decodeKinds([]string{text}, err)
	if err != nil {
		return nil, err
	}
	return kinds[0], nil
}

func decodeKinds(texts []string, err error) ([]*job.Kind, error) {
	if err != nil {
		return nil, err
	}
	kinds := make([]*job.Kind, len(texts))
	for i, text := range texts {
		k := new(job.Kind)
		if err := codec.Unmarshal(text, k); err != nil {
			return nil, err
		}
		k.Kind, k.Version = job.SplitKind(k.Kind)
		kinds[i] = k
	}
	return kinds, nil
}

// Kinds reads the latest version of every published definition.
func (s *Store) Kinds(ctx context.Context) ([]*job.Kind, error) {
	catalog, err := s.Catalog(ctx)
	return slices.Collect(maps.Values(catalog.Kinds)), err
}

type decodedCatalog struct {
	texts   []string
	catalog job.Catalog
}

// Catalog reads every published definition. It decodes them only when they have changed, so callers share the
// result and must leave it as it is.
func (s *Store) Catalog(ctx context.Context) (job.Catalog, error) {
	texts, err := s.Redis.HVals(ctx, s.Route("").Key("kinds")).Result()
	if last := s.lastCatalog.Load(); err == nil && last != nil && slices.Equal(last.texts, texts) {
		return last.catalog, nil
	}
	kinds, err := decodeKinds(texts, err)
	if err != nil {
		return job.Catalog{}, err
	}
	catalog := job.NewCatalog(kinds)
	s.lastCatalog.Store(&decodedCatalog{texts, catalog})
	return catalog, nil
}
