package script

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
)

const (
	// DefaultPrefix starts every key, unless another is chosen.
	DefaultPrefix = "baton"
	// clusterPartitions divides evenly over 2, 3, 4, 6 or 12 primaries.
	clusterPartitions = 12
)

// Options say where in Redis a Keyspace lives. Zero values mean the defaults.
type Options struct {
	Prefix     string
	Partitions int

	// Replicas is how many must confirm each enqueue and commit, within ReplicaTimeout.
	Replicas       int
	ReplicaTimeout time.Duration
}

// A Keyspace is one prefix of one Redis. It is safe for concurrent use.
type Keyspace struct {
	Redis  redis.UniversalClient
	Prefix string

	partitions     []*Partition
	replicas       int
	replicaTimeout time.Duration
	keepsBraces    atomic.Bool  // see braces.go
	skew           atomic.Int64 // milliseconds that tests have moved the clock
}

// A Partition is the keys that share one hash tag, and so one node and one script.
type Partition struct {
	Redis redis.UniversalClient
	Index int

	keyspace *Keyspace
	base     string
	declared []string
	opened   atomic.Bool
	failedAt atomic.Int64
}

// NewKeyspace checks the options. It does not talk to Redis.
func NewKeyspace(rdb redis.UniversalClient, o Options) (*Keyspace, error) {
	if o.Prefix == "" {
		o.Prefix = DefaultPrefix
	}
	if o.Partitions == 0 {
		o.Partitions = 1
		if _, ok := rdb.(*redis.ClusterClient); ok {
			o.Partitions = clusterPartitions
		}
	}
	if err := job.CheckName("Prefix", o.Prefix); err != nil {
		return nil, err
	}
	if strings.ContainsAny(o.Prefix, "{}") {
		return nil, fmt.Errorf("Prefix %q has a brace, which Redis reads as a hash tag", o.Prefix) //nolint:staticcheck // names an option
	}
	if o.Partitions < 1 || o.Partitions > job.MaxPartitions {
		return nil, fmt.Errorf("Partitions is %d: it must be from 1 to %d", o.Partitions, job.MaxPartitions) //nolint:staticcheck // names an option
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
	k := &Keyspace{Redis: rdb, Prefix: o.Prefix, replicas: o.Replicas, replicaTimeout: o.ReplicaTimeout}
	for i := range o.Partitions {
		base := "{" + hashTag(o.Prefix, i, o.Partitions) + "}:"
		// No key is ever named base. While a slot migrates, a cluster refuses a script that declares
		// both a missing and a present key, which is better than having it fail halfway.
		k.partitions = append(k.partitions, &Partition{Redis: rdb, Index: i, keyspace: k, base: base, declared: []string{base, base + "meta", base + "braces"}})
	}
	return k, nil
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

// All returns the partitions in order.
func (k *Keyspace) All() []*Partition { return k.partitions }

// First returns the partition that also holds what a fleet has only one of, such as its statistics.
func (k *Keyspace) First() *Partition { return k.partitions[0] }

// Choose returns the index of the partition for a routing key. Without one, any that answers will do.
func (k *Keyspace) Choose(key string) int {
	n := len(k.partitions)
	if n == 1 {
		return 0
	}
	if key != "" {
		return int(crc32.ChecksumIEEE([]byte(key)) % uint32(n))
	}
	i := rand.IntN(n)
	for tries := 0; k.partitions[i].FailedLately() && tries < 4*n; tries++ {
		i = rand.IntN(n)
	}
	return i
}

// NoteFailure makes work that can go anywhere avoid the partition for a moment.
func (p *Partition) NoteFailure() { p.failedAt.Store(time.Now().UnixMilli()) }

// FailedLately reports whether that moment has yet to pass.
func (p *Partition) FailedLately() bool {
	return time.Since(time.UnixMilli(p.failedAt.Load())) < 2*time.Second
}
