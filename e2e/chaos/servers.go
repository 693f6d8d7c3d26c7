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
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
)

const user, password = "baton", "chaos"

// servers are the round's Redis, in any topology.
type servers struct {
	topology  string
	url       string
	nodes     []*redistest.Server
	sentinels []string
	primaries func() []*redistest.Server
	cluster   *redistest.Cluster
	close     func()
	journal   *journal

	mu       sync.Mutex          // held while a fault changes who the primaries are
	expected []*redistest.Server // the primaries
	seenAt   moment              // when they were last as expected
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
		s.primaries = func() []*redistest.Server { return s.nodes }
	case "sentinel":
		group, err := redistest.StartSentinel(args...)
		if err != nil {
			return nil, err
		}
		s.url, s.nodes, s.close, s.sentinels = group.URL(), group.Nodes(), group.Close, group.Addrs()
		s.primaries = func() []*redistest.Server { return []*redistest.Server{group.Primary()} }
	case "cluster":
		cluster, err := redistest.StartCluster(true, append(args, "--cluster-require-full-coverage", "no",
			"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no")...)
		if err != nil {
			return nil, err
		}
		s.url, s.nodes, s.close, s.primaries, s.cluster = cluster.URL(), cluster.Nodes(), cluster.Close, cluster.Primaries, cluster
	default:
		return nil, fmt.Errorf("the topology is %q: it must be single, sentinel or cluster", topology)
	}
	s.expected, s.seenAt = s.primaries(), now()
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
		faults = append(faults, s.onPrimary("resharding", s.reshard),
			s.onPrimary("failover in good order", func(_ dice, node *redistest.Server) error { return s.cluster.Failover(node) }))
	}
	return append(faults, s.onPrimary("failover that loses writes", s.failOver))
}

func (s *servers) onPrimary(name string, apply func(dice, *redistest.Server) error) fault {
	return fault{name, func(d dice) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.noticeFailovers()
		err := apply(d, s.expected[d.IntN(len(s.expected))])
		s.expected, s.seenAt = s.primaries(), now()
		return err
	}}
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
	s.noteRollback(keys, from, now())

	down := now()
	if !within(time.Minute, func() bool { return s.replaced(node) }) {
		return errors.New("no replica was promoted")
	}
	s.outageSince(down)
	if err := node.Restart(); err != nil {
		return err
	}
	if s.topology == "sentinel" { // the Sentinels would take ten seconds to tell it
		host, port, _ := net.SplitHostPort(s.nodes[1-slices.Index(s.nodes, node)].Addr())
		err = node.Call("REPLICAOF", host, port).Err()
	}
	if !within(time.Minute, node.InSync) {
		return errors.Join(err, fmt.Errorf("the old primary did not become a replica: %v", node.Call("INFO", "replication")))
	}
	return err
}

func (s *servers) replaced(node *redistest.Server) bool {
	for _, addr := range s.sentinels { // a client may ask any of them
		watcher := redis.NewSentinelClient(&redis.Options{Addr: addr})
		// A Sentinel names the new primary before its failover has ended. The flags say when it has.
		named, err := watcher.Master(context.Background(), redistest.MasterName).Result()
		if _ = watcher.Close(); err != nil || named["flags"] != "master" || net.JoinHostPort(named["ip"], named["port"]) == node.Addr() {
			return false
		}
	}
	return len(s.primaries()) == len(s.expected)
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

func (s *servers) noteRollback(keys []string, from, to moment) {
	for _, key := range keys {
		s.journal.add(event{What: rolledBack, Partition: partitionOfKey(key), Since: from, At: to})
	}
}

// watch looks out for failovers that no fault asked for, which a busy machine can cause.
func (s *servers) watch(ctx context.Context) error {
	for s.topology != "single" && rest(ctx, time.Second) {
		s.mu.Lock()
		s.noticeFailovers()
		s.mu.Unlock()
	}
	return nil
}

func (s *servers) noticeFailovers() {
	primaries := s.primaries()
	if len(primaries) != len(s.expected) {
		return // one is slow to answer, or has yet to step down
	}
	for _, node := range primaries {
		if !slices.Contains(s.expected, node) {
			keys, _ := partitionsOn(node) // without them, nothing is excused
			s.journal.add(event{What: applied, Detail: "failover that the servers chose"})
			s.noteRollback(keys, s.seenAt.add(-5*time.Second), now().add(5*time.Second))
		}
	}
	s.expected, s.seenAt = primaries, now()
}
