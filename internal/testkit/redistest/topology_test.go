package redistest_test

import (
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestSentinelClientFollowsAFailover(t *testing.T) {
	t.Parallel()
	group := redistest.RealSentinel(t)
	replica := group.Replica()
	must.OK(t, group.Failover())
	if group.Primary() != replica {
		t.Fatal("the replica was not promoted")
	}
	must.OK(t, group.Client(t).Set(t.Context(), "k", "v", 0).Err())
	must.OK(t, replica.Client(t).Get(t.Context(), "k").Err())
}

func TestClusterKeepsAKeyThroughAMoveAndAFailover(t *testing.T) {
	t.Parallel()
	cluster := redistest.RealCluster(t, true)
	rdb := cluster.Client(t)
	must.OK(t, rdb.Set(t.Context(), "k", "v", 0).Err())
	owners := map[*redistest.Server]bool{}
	owner := func() *redistest.Server {
		_, server, err := cluster.Owner("k")
		must.OK(t, err)
		must.OK(t, rdb.Get(t.Context(), "k").Err())
		owners[server] = true
		return server
	}
	owner()
	must.OK(t, cluster.MoveSlot("k"))
	must.OK(t, cluster.Failover(owner()))
	owner()
	if len(owners) != 3 {
		t.Errorf("the key had %d owners, want 3", len(owners))
	}
}
