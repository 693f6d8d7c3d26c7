package script

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Server is what a primary says of itself in INFO. What it does not say is left zero.
type Server struct {
	Addr string `json:"addr"`
	Err  error  `json:"-"` // why it said nothing: it is down, or refuses INFO as some hosted servers do

	Version    string `json:"version"`
	Policy     string `json:"policy"` // maxmemory-policy
	MaxMemory  int64  `json:"max_memory"`
	UsedMemory int64  `json:"used_memory"`
	AppendOnly bool   `json:"append_only"`
	Saves      int64  `json:"saves"` // snapshots taken since it started
	Replicas   int64  `json:"replicas"`
}

// safePolicies evict nothing, or only keys with a TTL, on which nothing rests. A server may also name none.
var safePolicies = []string{"", "noeviction", "volatile-lru", "volatile-lfu", "volatile-lrm", "volatile-random", "volatile-ttl"}

// CheckPolicy refuses a server that can evict live jobs.
func (s Server) CheckPolicy() error {
	if slices.Contains(safePolicies, s.Policy) {
		return nil
	}
	return fmt.Errorf("maxmemory-policy is %s on %s, which may delete jobs when memory is short: set it to noeviction", s.Policy, s.Addr)
}

// Servers asks each primary that holds a partition about itself, and returns them by address.
func (k *Keyspace) Servers(ctx context.Context) []Server {
	primaries := map[redis.UniversalClient]bool{}
	for _, p := range k.partitions {
		primary, err := p.primary(ctx)
		if err != nil {
			return []Server{{Err: err}}
		}
		primaries[primary] = true
	}
	servers := make([]Server, 0, len(primaries))
	var asking sync.WaitGroup
	for primary := range primaries {
		servers = append(servers, Server{})
		server := &servers[len(servers)-1]
		asking.Go(func() { *server = describe(ctx, primary) })
	}
	asking.Wait()
	slices.SortFunc(servers, func(a, b Server) int { return cmp.Compare(a.Addr, b.Addr) })
	return servers
}

// ClockSpread returns how far apart the partitions' clocks are, at the least.
func (k *Keyspace) ClockSpread(ctx context.Context) (time.Duration, error) {
	var ahead, behind []time.Duration // of this machine's clock
	for _, p := range k.partitions {
		asked := time.Now()
		now, err := p.Now(ctx)
		if err != nil {
			return 0, err
		}
		ahead, behind = append(ahead, time.Until(now)), append(behind, asked.Sub(now))
	}
	return max(slices.Max(ahead)+slices.Max(behind), 0), nil
}

// primary returns a client whose every command goes to the partition's server.
func (p *Partition) primary(ctx context.Context) (redis.UniversalClient, error) {
	if cluster, ok := p.Redis.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, p.base)
	}
	return p.Redis, nil
}

func describe(ctx context.Context, primary redis.UniversalClient) Server {
	text, err := primary.Info(ctx).Result()
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(fields[name], 10, 64) // a missing field is zero
		return n
	}
	return Server{
		Addr: addressOf(primary), Err: err,
		Version: cmp.Or(fields["valkey_version"], fields["redis_version"]),
		Policy:  fields["maxmemory_policy"], MaxMemory: number("maxmemory"), UsedMemory: number("used_memory"),
		AppendOnly: number("aof_enabled") == 1, Saves: number("rdb_saves"), Replicas: number("connected_slaves"),
	}
}

func addressOf(primary redis.UniversalClient) string {
	// go-redis gives a client that follows Sentinels a label in place of an address.
	if client, ok := primary.(*redis.Client); ok && client.Options().Addr != "FailoverClient" {
		return client.Options().Addr
	}
	return "the primary"
}
