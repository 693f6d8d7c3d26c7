// Package redistest gives tests and benchmarks their Redis: embedded, a real server, a group
// watched by Sentinels, or a cluster. It can also make chosen calls fail. Its clients fail a test
// that sends a request with more than 3,000 arguments.
//
// Real servers run the redis-server on PATH, or the program named in BATON_TEST_REDIS_SERVER.
// Without one, tests that need it skip, by [testenv.Skip], which database and browser tests use too.
package redistest

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/testenv"
)

// Each runs test as the subtests "miniredis" and "redis", each on a fresh, empty server.
func Each(t *testing.T, test func(t *testing.T, rdb redis.UniversalClient)) {
	t.Helper()
	t.Run("miniredis", func(t *testing.T) { test(t, Mini(t)) })
	t.Run("redis", func(t *testing.T) { test(t, Real(t).Client(t)) })
}

// Mini returns a client of a fresh miniredis whose keys expire in real time.
func Mini(t testing.TB) *redis.Client {
	t.Helper()
	m := miniredis.RunT(t)
	m.ClockTTL(true)
	return closing(t, redis.NewClient(&redis.Options{Addr: m.Addr()}))
}

// Real returns a server that lasts until the test ends, or skips the test. See [Start] for args.
func Real(t testing.TB, args ...string) *Server {
	t.Helper()
	s, err := Start(args...)
	testenv.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

// Client returns a new client, which is closed when the test ends.
func (s *Server) Client(t testing.TB) *redis.Client { return closing(t, s.dial()) }

func closing[C redis.UniversalClient](t testing.TB, rdb C) C {
	rdb.AddHook(argumentLimit{t})
	t.Cleanup(func() { _ = rdb.Close() }) // the test may have closed it
	return rdb
}
