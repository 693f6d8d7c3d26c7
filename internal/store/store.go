package store

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Format is the version of the stored layout.
const Format = 1

const (
	// DefaultPrefix starts every key, unless another is chosen.
	DefaultPrefix = "baton"
	// MaxPartitions is what the two digits in a job ID can name.
	MaxPartitions = 100
	// clusterPartitions divides evenly over 2, 3, 4, 6 or 12 primaries.
	clusterPartitions = 12
)

// Options say where in Redis a Store lives. Zero values mean the defaults.
type Options struct {
	Prefix     string
	Partitions int

	// Replicas is how many must confirm each enqueue and commit, within ReplicaTimeout.
	Replicas       int
	ReplicaTimeout time.Duration
}

// A Store is one prefix of one Redis. It is safe for concurrent use.
type Store struct {
	Redis      redis.UniversalClient
	Prefix     string
	Partitions []*Partition

	replicas       int
	replicaTimeout time.Duration

	skew atomic.Int64 // milliseconds that tests have moved the clock
}

// A Partition is the keys that share one hash tag, and so one node and one script.
type Partition struct {
	Index int

	store      *Store
	base       string
	scriptKeys []string
	opened     atomic.Bool
	failedAt   atomic.Int64
	sender     sender
}

// New checks the options. It does not talk to Redis.
func New(rdb redis.UniversalClient, o Options) (*Store, error) {
	if o.Prefix == "" {
		o.Prefix = DefaultPrefix
	}
	if o.Partitions == 0 {
		o.Partitions = 1
		if _, ok := rdb.(*redis.ClusterClient); ok {
			o.Partitions = clusterPartitions
		}
	}
	if err := CheckName("Prefix", o.Prefix); err != nil {
		return nil, err
	}
	if strings.ContainsAny(o.Prefix, "{}") {
		return nil, fmt.Errorf("Prefix %q has a brace, which Redis reads as a hash tag", o.Prefix) //nolint:staticcheck // names an option
	}
	if o.Partitions < 1 || o.Partitions > MaxPartitions {
		return nil, fmt.Errorf("Partitions is %d: it must be from 1 to %d", o.Partitions, MaxPartitions) //nolint:staticcheck // names an option
	}
	if o.Replicas < 0 || o.Replicas > 0 && o.ReplicaTimeout <= 0 {
		return nil, fmt.Errorf("WaitForReplicas is %d within %v: both must be above zero", o.Replicas, o.ReplicaTimeout)
	}
	if read := readTimeout(rdb); o.Replicas > 0 && read > 0 && o.ReplicaTimeout >= read {
		return nil, fmt.Errorf("WaitForReplicas waits %v, and the Redis client gives up on a reply after %v: wait less, or raise read_timeout", o.ReplicaTimeout, read)
	}
	if err := checkClient(rdb); err != nil {
		return nil, err
	}
	s := &Store{Redis: rdb, Prefix: o.Prefix, replicas: o.Replicas, replicaTimeout: o.ReplicaTimeout}
	for i := range o.Partitions {
		base := "{" + hashTag(o.Prefix, i, o.Partitions) + "}:"
		// No key is ever named base. While a slot migrates, a cluster refuses a script that declares
		// both a missing and a present key, which is better than having it fail halfway.
		s.Partitions = append(s.Partitions, &Partition{Index: i, store: s, base: base, scriptKeys: []string{base, base + "meta"}})
	}
	return s, nil
}

// readTimeout is not above zero if there is none, or it is not known.
func readTimeout(rdb redis.UniversalClient) time.Duration {
	switch rdb := rdb.(type) {
	case *redis.Client:
		return rdb.Options().ReadTimeout
	case *redis.ClusterClient:
		return rdb.Options().ReadTimeout
	}
	return 0
}

// checkClient refuses the clients that may answer from a server other than a key's one primary.
func checkClient(rdb redis.UniversalClient) error {
	switch rdb := rdb.(type) {
	case *redis.Ring:
		return errors.New("a redis.Ring moves keys to another server when one is down, which strands jobs: use Redis Cluster")
	case *redis.ClusterClient:
		if rdb.Options().ReadOnly {
			return errors.New("the client reads from replicas, where a job could find an old cursor: turn off ReadOnly, RouteByLatency and RouteRandomly")
		}
	}
	return nil
}

// Open checks that Redis answers and holds data that this release can read. Every script does so for
// its partition on first use, so Open only brings the error forward. One healthy partition is enough.
func (s *Store) Open(ctx context.Context) (err error) {
	for _, p := range s.Partitions {
		if err = p.open(ctx); err == nil || IsMismatch(err) {
			break
		}
	}
	return err
}

// Advance moves the clock that this Store's scripts see. It is for tests.
func (s *Store) Advance(d time.Duration) { s.skew.Add(d.Milliseconds()) }

// Now reads the clock of the partition's server.
func (p *Partition) Now(ctx context.Context) (time.Time, error) {
	ms, err := p.run(ctx, nowScript).Int64()
	return time.UnixMilli(ms), err
}

// PartitionOf returns the partition that holds a job.
func (s *Store) PartitionOf(id string) (*Partition, error) {
	if len(id) >= idLength {
		if p := s.numbered(id[idLength-2 : idLength]); p != nil {
			return p, nil
		}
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
func (s *Store) Route(key string) *Partition {
	n := len(s.Partitions)
	if n == 1 {
		return s.Partitions[0]
	}
	if key != "" {
		return s.Partitions[crc32.ChecksumIEEE([]byte(key))%uint32(n)]
	}
	p := s.Partitions[rand.IntN(n)]
	for tries := 0; p.failedLately() && tries < 4*n; tries++ {
		p = s.Partitions[rand.IntN(n)]
	}
	return p
}

func (p *Partition) failedLately() bool {
	return time.Since(time.UnixMilli(p.failedAt.Load())) < 2*time.Second
}

func (p *Partition) key(name string) string { return p.base + name }

// A Handle lets Baton's other packages reach the Store inside a public type that embeds it, without
// that type exporting anything.
type Handle struct {
	store   *Store
	enqueue Enqueuer
}

// An Enqueuer takes jobs, as [Store.Enqueue] does.
type Enqueuer func(context.Context, []Spec) ([]Enqueued, error)

// NewHandle wraps a Store.
func NewHandle(s *Store) Handle { return Handle{s, s.Enqueue} }

func (h Handle) unwrap() *Store { return h.store }

// Of returns the Store inside a value that embeds a Handle, such as a *worker.Client.
func Of(holder interface{ unwrap() *Store }) *Store { return holder.unwrap() }

func (h *Handle) enqueuer() *Enqueuer { return &h.enqueue }

type enqueuing interface{ enqueuer() *Enqueuer }

// EnqueuerOf returns where the enqueues of a value that embeds a Handle go.
func EnqueuerOf(holder enqueuing) Enqueuer { return *holder.enqueuer() }

// Divert sends them elsewhere than to its Store.
func Divert(holder enqueuing, to Enqueuer) { *holder.enqueuer() = to }
