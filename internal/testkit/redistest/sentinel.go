package redistest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/testenv"
)

// MasterName is the name by which a [Sentinel] group knows its primary.
const MasterName = "primary"

const sentinelConfig = `sentinel monitor %[1]s %[2]s %[3]s 2
sentinel down-after-milliseconds %[1]s 1000
sentinel failover-timeout %[1]s 3000
`

// A Sentinel is a primary and its replica, watched by three Sentinels. They promote the replica
// about two seconds after the primary dies.
type Sentinel struct {
	data     servers
	watchers servers
}

// RealSentinel returns a group that lasts until the test ends, or skips the test.
func RealSentinel(t testing.TB, args ...string) *Sentinel {
	t.Helper()
	s, err := StartSentinel(args...)
	testenv.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// StartSentinel starts a group that is ready to fail over, which the caller must Close. Args go to
// the primary and the replica, as in [Start].
func StartSentinel(args ...string) (*Sentinel, error) {
	s := &Sentinel{}
	if err := s.start(slices.Concat(replication, args)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Sentinel) start(args []string) error {
	primary, err := Start(args...)
	if err != nil {
		return err
	}
	s.data = append(s.data, primary)
	replica, err := Start(append(args, "--replicaof", host, primary.port)...)
	if err != nil {
		return err
	}
	s.data = append(s.data, replica)
	if err := await("the replica's first copy", replica.InSync); err != nil {
		return err
	}

	config := fmt.Sprintf(sentinelConfig, MasterName, host, primary.port)
	for range 3 {
		watcher, err := start(config, "+monitor", append([]string{"--sentinel"}, tlsArgs(tlsFile(args))...))
		if err != nil {
			return err
		}
		s.watchers = append(s.watchers, watcher)
	}
	return await("the Sentinels to meet", func() bool { return s.allSay("slaves=1,sentinels=3") })
}

func (s *Sentinel) allSay(want string) bool {
	return !slices.ContainsFunc(s.watchers, func(w *Server) bool { return !w.says(want, "INFO", "sentinel") })
}

// Addrs returns the Sentinels' addresses.
func (s *Sentinel) Addrs() []string { return s.watchers.addrs() }

// Watchers returns the Sentinels.
func (s *Sentinel) Watchers() []*Server { return s.watchers }

// Nodes returns the primary and the replica, in no fixed roles.
func (s *Sentinel) Nodes() []*Server { return s.data }

// URL returns the group's redis+sentinel:// URL.
func (s *Sentinel) URL() string {
	return "redis+sentinel://" + strings.Join(s.Addrs(), ",") + "/" + MasterName
}

// Client returns a new client that follows the primary, which is closed when the test ends.
func (s *Sentinel) Client(t testing.TB) *redis.Client {
	return closing(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: s.Addrs()}))
}

// Primary returns the server that the first Sentinel takes for the primary. Kill it for an
// unplanned failover.
func (s *Sentinel) Primary() *Server {
	if s.watchers[0].says("address="+s.data[1].Addr(), "INFO", "sentinel") {
		return s.data[1]
	}
	return s.data[0]
}

// Replica returns the server that is not the primary.
func (s *Sentinel) Replica() *Server { return s.data[1-slices.Index(s.data, s.Primary())] }

// Failover promotes the replica and returns once every Sentinel names it. The old primary takes
// writes until it is demoted, some seconds later, and those are lost.
func (s *Sentinel) Failover() error {
	promoted := s.Replica()
	var refusal error
	err := await("a failover", func() bool {
		if s.allSay("address=" + promoted.Addr()) {
			return true
		}
		if s.Primary() != promoted {
			// Refused while one is under way, or until the replica is fit.
			refusal = s.watchers[0].Call("SENTINEL", "FAILOVER", MasterName).Err()
		}
		return false
	})
	if err != nil {
		return errors.Join(err, refusal)
	}
	return nil
}

// Close kills every process and removes its files.
func (s *Sentinel) Close() {
	s.watchers.close()
	s.data.close()
}
