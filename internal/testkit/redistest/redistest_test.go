package redistest_test

import (
	"errors"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestKilledServerComesBackWithItsFiles(t *testing.T) {
	s := redistest.Real(t, "--appendonly", "yes", "--appendfsync", "always")
	rdb := s.Client(t)
	must.OK(t, rdb.Set(t.Context(), "k", "v", 0).Err())
	pid := s.PID()
	s.Kill()
	must.OK(t, s.Restart())
	if got, err := rdb.Get(t.Context(), "k").Result(); got != "v" || s.PID() == pid {
		t.Errorf("got %q, %v from process %d; want v from a process other than %d", got, err, s.PID(), pid)
	}
}

func TestFaultsDisturbOnlyTheChosenCall(t *testing.T) {
	incr := redis.NewScript(`return redis.call("INCR", KEYS[1])`)
	for name, tc := range map[string]struct {
		inject  func(redis.UniversalClient, int, redistest.Match) *redistest.Fault
		wantErr error
		runs    int
	}{
		"Fail":      {redistest.Fail, redistest.ErrInjected, 0},
		"LoseReply": {redistest.LoseReply, redistest.ErrInjected, 1},
		"Repeat":    {redistest.Repeat, nil, 2},
	} {
		t.Run(name, func(t *testing.T) {
			redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
				fault := tc.inject(rdb, 1, redistest.Containing("chosen"))
				must.OK(t, rdb.Incr(t.Context(), "other").Err())
				if err := incr.Run(t.Context(), rdb, []string{"chosen"}).Err(); !errors.Is(err, tc.wantErr) {
					t.Errorf("got error %v, want %v", err, tc.wantErr)
				}
				next, err := incr.Run(t.Context(), rdb, []string{"chosen"}).Int()
				must.OK(t, err)
				if next-1 != tc.runs || fault.Hits() != 1 {
					t.Errorf("script ran %d times in %d hits, want %d in 1", next-1, fault.Hits(), tc.runs)
				}
			})
		})
	}
}
