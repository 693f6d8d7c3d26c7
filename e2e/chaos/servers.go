package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
)

const user, password = "baton", "chaos"

// servers are the round's Redis, in any topology. They fail over only when a fault tells them to. Left to
// themselves they would on a busy machine, and lose writes at times that the checks could not know.
type servers struct {
	topology  string
	url       string
	nodes     []*redistest.Server // the first primaries, then their replicas in the same order
	primaries []*redistest.Server
	sentinels []string
	group     *redistest.Sentinel
	cluster   *redistest.Cluster
	close     func()
	journal   *journal
}

func startServers(topology, dir string, j *journal) (*servers, error) {
	// The workers have only the rights that the manual lists.
	users := filepath.Join(dir, "users.acl")
	if err := os.WriteFile(users, fmt.Appendf(nil, "user %s on >%s %s\n", user, password, redistest.LeastRights), 0o600); err != nil {
		return nil, err
	}
	s, args := &servers{topology: topology, journal: j}, []string{"--aclfile", users}
	switch topology {
	case "single":
		// Redis writes its log before it answers, so only the machine's death would need an fsync.
		node, err := redistest.Start(append(args, "--appendonly", "yes", "--appendfsync", "no")...)
		if err != nil {
			return nil, err
		}
		s.url, s.nodes, s.close = node.URL(), []*redistest.Server{node}, node.Close
	case "sentinel":
		group, err := redistest.StartSentinel(args...)
		if err != nil {
			return nil, err
		}
		s.url, s.nodes, s.close, s.sentinels, s.group = group.URL(), group.Nodes(), group.Close, group.Addrs(), group
		for _, watcher := range group.Watchers() {
			if err := watcher.Call("SENTINEL", "SET", redistest.MasterName, "down-after-milliseconds", time.Hour.Milliseconds()).Err(); err != nil {
				group.Close()
				return nil, err
			}
		}
	case "cluster":
		cluster, err := redistest.StartCluster(true, append(args, "--cluster-require-full-coverage", "no",
			"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no", "--cluster-replica-no-failover", "yes")...)
		if err != nil {
			return nil, err
		}
		s.url, s.nodes, s.close, s.cluster = cluster.URL(), cluster.Nodes(), cluster.Close, cluster
	default:
		return nil, fmt.Errorf("the topology is %q: it must be single, sentinel or cluster", topology)
	}
	s.primaries = slices.Clone(s.nodes[:max(len(s.nodes)/2, 1)])
	return s, nil
}

func (s *servers) faults() []fault {
	faults := []fault{
		s.onPrimary("SCRIPT FLUSH", func(_ dice, node *redistest.Server) error { return node.Call("SCRIPT", "FLUSH").Err() }),
		s.onPrimary("Redis full", fill),
	}
	switch s.topology {
	case "single":
		return append(faults,
			s.onPrimary("Redis restart", s.restart((*redistest.Server).Stop)),
			s.onPrimary("Redis kill -9 and restart", s.restart((*redistest.Server).Kill)))
	case "cluster":
		faults = append(faults, s.onPrimary("resharding", s.reshard), s.onPrimary("failover in good order", s.handOver))
	}
	return append(faults, s.onPrimary("failover that loses writes", s.failOver))
}

func (s *servers) onPrimary(name string, apply func(dice, *redistest.Server) error) fault {
	return fault{name, func(d dice) error { return apply(d, s.primaries[d.IntN(len(s.primaries))]) }}
}

func fill(d dice, node *redistest.Server) error {
	err := node.Call("CONFIG", "SET", "maxmemory", "1").Err()
	time.Sleep(d.between(200*time.Millisecond, 1500*time.Millisecond))
	return errors.Join(err, node.Call("CONFIG", "SET", "maxmemory", "0").Err())
}

func (s *servers) restart(end func(*redistest.Server)) func(dice, *redistest.Server) error {
	return func(d dice, node *redistest.Server) error {
		defer s.outageSince(now())
		end(node)
		time.Sleep(d.between(0, lease+time.Second))
		return node.Restart()
	}
}

func (s *servers) outageSince(from moment) { s.journal.add(event{What: outage, Since: from}) }

func (s *servers) reshard(d dice, node *redistest.Server) error {
	keys, err := partitionsOn(node)
	if len(keys) < 2 { // a primary that loses its last partition would have nothing to fail over
		return err
	}
	defer s.outageSince(now())
	return s.cluster.MoveSlot(keys[d.IntN(len(keys))])
}

// partitionsOn returns one key of each partition that a node holds.
func partitionsOn(node *redistest.Server) ([]string, error) {
	keys, err := node.Call("KEYS", "{baton:*}:meta").StringSlice()
	slices.Sort(keys)
	return keys, err
}

// swap notes that a primary's replica takes its place, and returns that.
func (s *servers) swap(primary *redistest.Server) *redistest.Server {
	replica := s.nodes[(slices.Index(s.nodes, primary)+len(s.primaries))%len(s.nodes)]
	s.primaries[slices.Index(s.primaries, primary)] = replica
	return replica
}

func (s *servers) handOver(_ dice, node *redistest.Server) error {
	s.swap(node)
	return s.cluster.Failover(node)
}

// failOver cuts a primary's replica off, and a little later kills the primary. So the writes that can be
// lost are exactly those to its partitions between the last that the replica confirmed and its death.
func (s *servers) failOver(d dice, node *redistest.Server) error {
	keys, err := partitionsOn(node)
	if err != nil {
		return err
	}
	var from moment
	if !within(time.Minute, func() bool { from = now(); return replicated(node) }) {
		return errors.New("the replica never caught up")
	}
	if err := errors.Join(node.Call("ACL", "SETUSER", "default", "-psync", "-sync").Err(), node.Call("CLIENT", "KILL", "TYPE", "replica").Err()); err != nil {
		return err
	}
	time.Sleep(d.between(100*time.Millisecond, 1500*time.Millisecond))
	node.Kill()
	down := now()
	for _, key := range keys {
		s.journal.add(event{What: rolledBack, Partition: partitionOfKey(key), Since: from, At: down})
	}

	replica := s.swap(node)
	if err := s.promote(d, replica); err != nil {
		return err
	}
	s.outageSince(down)
	if err := node.Restart(); err != nil {
		return err
	}
	if s.topology == "sentinel" { // the Sentinels would take ten seconds to tell it
		host, port, _ := net.SplitHostPort(replica.Addr())
		err = node.Call("REPLICAOF", host, port).Err()
	}
	if !within(time.Minute, node.InSync) {
		return errors.Join(err, fmt.Errorf("the old primary did not become a replica: %v", node.Call("INFO", "replication")))
	}
	return err
}

// promote has a replica take over from its dead primary.
func (s *servers) promote(d dice, replica *redistest.Server) error {
	if s.topology == "cluster" {
		return s.elect(replica)
	}
	time.Sleep(d.between(time.Second, 2*time.Second)) // as the Sentinels would take to notice
	if err := s.group.Failover(); err != nil {
		return err
	}
	if !within(time.Minute, s.failoverEnded) {
		return errors.New("the Sentinels never ended their failover")
	}
	return nil
}

func (s *servers) elect(replica *redistest.Server) error {
	const barred = "cluster-replica-no-failover"
	if err := replica.Call("CONFIG", "SET", barred, "no").Err(); err != nil {
		return err
	}
	if !within(time.Minute, func() bool { return slices.Contains(s.cluster.Primaries(), replica) }) {
		return errors.New("the replica was never elected")
	}
	return replica.Call("CONFIG", "SET", barred, "yes").Err()
}

// failoverEnded goes by the flags, since a Sentinel names the new primary before then.
func (s *servers) failoverEnded() bool {
	for _, addr := range s.sentinels { // a client may ask any of them
		watcher := redis.NewSentinelClient(&redis.Options{Addr: addr})
		named, err := watcher.Master(context.Background(), redistest.MasterName).Result()
		_ = watcher.Close()
		if err != nil || named["flags"] != "master" {
			return false
		}
	}
	return true
}

// replicated reports whether a primary's replica has all that the primary had at the call.
func replicated(node *redistest.Server) bool {
	offset := func(field string) (n int64) {
		info, _ := node.Call("INFO", "replication").Text() // no answer leaves it at zero
		_, after, _ := strings.Cut(info, field)
		_, _ = fmt.Sscanf(after, "%d", &n)
		return n
	}
	written := offset("master_repl_offset:")
	_ = node.Call("WAIT", 2, 1) // it makes the replica say how far it is
	return written > 0 && offset("state=online,offset=") >= written
}
