package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Store is the jobs of one keyspace. It is safe for concurrent use.
type Store struct {
	*script.Keyspace
	Partitions []*Partition

	lastCatalog atomic.Pointer[decodedCatalog]
}

// A Partition is the jobs of one partition.
type Partition struct {
	*script.Partition

	store  *Store
	sender *script.Sharer[*share]
}

// New checks the options. It does not talk to Redis.
func New(rdb redis.UniversalClient, o script.Options) (*Store, error) {
	keyspace, err := script.NewKeyspace(rdb, o)
	if err != nil {
		return nil, err
	}
	s := &Store{Keyspace: keyspace}
	for _, p := range keyspace.All() {
		partition := &Partition{Partition: p, store: s}
		partition.sender = partition.newSender()
		s.Partitions = append(s.Partitions, partition)
	}
	return s, nil
}

// ErrNotFound means that Redis has no such job.
var ErrNotFound = errors.New("no such job")

func notFound(id string) error { return fmt.Errorf("job %q: %w", id, ErrNotFound) }

// PartitionOf returns the partition that holds a job.
func (s *Store) PartitionOf(id string) (*Partition, error) {
	if p := s.numbered(job.PartitionDigits(id)); p != nil {
		return p, nil
	}
	return nil, notFound(id)
}

// numbered returns the partition of an index, or nil.
func (s *Store) numbered(digits string) *Partition {
	if i, err := strconv.ParseUint(digits, 10, 8); err == nil && int(i) < len(s.Partitions) {
		return s.Partitions[i]
	}
	return nil
}

// Route returns the partition for a routing key. Without one, any partition that answers will do.
func (s *Store) Route(key string) *Partition { return s.Partitions[s.Choose(key)] }

// Place gives a job its partition and ID, unless it has them.
func (s *Store) Place(spec *job.Spec) {
	if spec.ID == "" {
		spec.ID = job.NewID(s.Choose(spec.Route))
	}
}

// PlaceInOutbox is [Store.Place] for a job that goes through a SQL outbox.
func (s *Store) PlaceInOutbox(spec *job.Spec) { spec.ID = job.NewOutboxID(s.Choose(spec.Route)) }

// Own returns the IDs that belong to the partition.
func (p *Partition) Own(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		owner, _ := p.store.PartitionOf(id)
		return owner != p
	})
}

// gather reads all partitions at once. It fails if one does, since a part would pass for the whole.
func gather[T any](ctx context.Context, s *Store, read func(*Partition) ([]T, error)) ([]T, error) {
	parts := make([][]T, len(s.Partitions))
	var group errgroup.Group
	for i, p := range s.Partitions {
		group.Go(func() (err error) {
			if err := p.Open(ctx); err != nil {
				return err
			}
			parts[i], err = read(p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(parts...), nil
}

// members returns the union of a set that each partition has, sorted.
func (s *Store) members(ctx context.Context, name string) ([]string, error) {
	all, err := gather(ctx, s, func(p *Partition) ([]string, error) { return s.Redis.SMembers(ctx, p.Key(name)).Result() })
	slices.Sort(all)
	return slices.Compact(all), err
}
