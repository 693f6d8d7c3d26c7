package redistest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/testenv"
)

const (
	shards = 3
	slots  = 16384
)

// A Cluster is a Redis Cluster of three primaries, each with a replica or without. A replica takes
// over about three seconds after its primary dies.
type Cluster struct {
	nodes servers // the replica of node i, if any, starts as node i+shards
	ids   map[*Server]string
}

// RealCluster returns a cluster that lasts until the test ends, or skips the test.
func RealCluster(t testing.TB, replicas bool, args ...string) *Cluster {
	t.Helper()
	c, err := StartCluster(replicas, args...)
	testenv.Check(t, err)
	t.Cleanup(c.Close)
	return c
}

// StartCluster starts a cluster that serves every slot, which the caller must Close. Args go to
// each node, as in [Start].
func StartCluster(replicas bool, args ...string) (*Cluster, error) {
	c := &Cluster{ids: map[*Server]string{}}
	if err := c.start(replicas, args); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(replicas bool, args []string) error {
	size := shards
	if replicas {
		size *= 2
	}
	for range size {
		if err := c.addNode(args); err != nil {
			return err
		}
	}
	if err := c.awaitAll(fmt.Sprintf("cluster_known_nodes:%d", size), "CLUSTER", "INFO"); err != nil {
		return err
	}
	for i, replica := range c.nodes[shards:] {
		primary := c.ids[c.nodes[i]]
		err := await("a replica's first copy", func() bool {
			return replica.Call("CLUSTER", "REPLICATE", primary).Err() == nil
		})
		if err == nil {
			err = errors.Join(await("a replica's first copy", replica.InSync), c.awaitFollowed(primary))
		}
		if err != nil {
			return err
		}
	}
	return c.awaitAll("cluster_state:ok", "CLUSTER", "INFO")
}

func (c *Cluster) addNode(args []string) error {
	bus, err := testenv.FreePort()
	if err != nil {
		return err
	}
	node, err := Start(slices.Concat(replication, []string{
		"--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "1500",
		"--repl-ping-replica-period", "1", // a replica that has heard nothing is not listed
	}, args)...)
	if err != nil {
		return err
	}
	i, earlier := len(c.nodes), c.nodes
	c.nodes = append(c.nodes, node)
	c.ids[node], err = node.Call("CLUSTER", "MYID").Text()
	errs := []error{err, node.Call("CLUSTER", "SET-CONFIG-EPOCH", i+1).Err()}
	if i < shards {
		errs = append(errs, node.Call("CLUSTER", "ADDSLOTSRANGE", i*slots/shards, (i+1)*slots/shards-1).Err())
	}
	for _, other := range earlier {
		errs = append(errs, other.Call("CLUSTER", "MEET", host, node.port, bus).Err())
	}
	return errors.Join(errs...)
}

func (c *Cluster) awaitAll(want string, args ...any) error {
	return await(fmt.Sprintf("%q from every node", want), func() bool {
		return !slices.ContainsFunc(c.nodes, func(n *Server) bool { return n.running() && !n.says(want, args...) })
	})
}

// awaitFollowed waits until every node knows that a primary has a replica. Only that one's line has the ID in its middle.
func (c *Cluster) awaitFollowed(id string) error { return c.awaitAll(" "+id+" ", "CLUSTER", "NODES") }

// Addrs returns the address of every node.
func (c *Cluster) Addrs() []string { return c.nodes.addrs() }

// Nodes returns every node.
func (c *Cluster) Nodes() []*Server { return c.nodes }

// URL returns the cluster's redis+cluster:// URL.
func (c *Cluster) URL() string { return "redis+cluster://" + strings.Join(c.Addrs(), ",") }

// Client returns a new client, which is closed when the test ends.
func (c *Cluster) Client(t testing.TB) *redis.ClusterClient {
	return closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs()}))
}

// Primaries returns the running primaries. Kill one for an unplanned failover.
func (c *Cluster) Primaries() []*Server {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *Server) bool { return !n.isPrimary() })
}

// Failover has primary's replica take its place in good order, losing no write.
func (c *Cluster) Failover(primary *Server) error {
	if len(c.nodes) == shards {
		return errors.New("redistest: a failover needs a cluster with replicas")
	}
	replica := c.nodes[(slices.Index(c.nodes, primary)+shards)%len(c.nodes)]
	// A replica refuses while it takes a slow primary for dead, and gives up on a failover after five seconds.
	var asked time.Time
	err := await("a failover", func() bool {
		if time.Since(asked) > 6*time.Second && replica.InSync() && replica.Call("CLUSTER", "FAILOVER").Err() == nil {
			asked = time.Now()
		}
		return replica.isPrimary()
	})
	if err != nil {
		return err
	}
	return c.awaitFollowed(c.ids[replica])
}

// Owner returns the slot that key belongs to and the running primary that serves it.
func (c *Cluster) Owner(key string) (slot int, owner *Server, err error) {
	for _, node := range c.Primaries() {
		if node.Call("EXISTS", key).Err() == nil { // the others redirect
			slot, err = node.Call("CLUSTER", "KEYSLOT", key).Int()
			return slot, node, err
		}
	}
	return 0, nil, fmt.Errorf("redistest: no node serves %q", key)
}

// MoveSlot moves the slot that key belongs to onto another primary, a few keys at a time, as
// resharding does.
func (c *Cluster) MoveSlot(key string) error {
	slot, from, err := c.Owner(key)
	if err != nil {
		return err
	}
	primaries := c.Primaries()
	to := primaries[(slices.Index(primaries, from)+1)%len(primaries)]
	set := func(node *Server, state string, other *Server) error {
		return node.Call("CLUSTER", "SETSLOT", slot, state, c.ids[other]).Err()
	}
	if err := errors.Join(set(to, "IMPORTING", from), set(from, "MIGRATING", to)); err != nil {
		return err
	}
	for {
		keys, err := from.Call("CLUSTER", "GETKEYSINSLOT", slot, 10).Slice()
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			return errors.Join(set(to, "NODE", to), set(from, "NODE", to))
		}
		migrate := append([]any{"MIGRATE", host, to.port, "", 0, 5000, "REPLACE", "KEYS"}, keys...)
		if err := from.Call(migrate...).Err(); err != nil {
			return err
		}
	}
}

// Close kills every node and removes its files.
func (c *Cluster) Close() { c.nodes.close() }
