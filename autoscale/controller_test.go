package autoscale_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func TestScalesUpAtOnceAndDownAfterTheWindowAcrossSeparateRuns(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		f.expect(f.config(), 45, "1000 waiting")
		f.expect(f.config(), 45, "45 still booting")
		must.OK(t, f.client.PauseQueue(t.Context(), "work"))
		f.expect(f.config(), 45, "keeping 45")
		f.store.Advance(time.Minute)
		f.expect(f.config(), 1, "the minimum is 1")

		history, err := scaling.In(f.store.Keyspace).History(t.Context(), "default")
		if err != nil || len(history) != 2 || history[0].Waiting != 1000 || history[1].From != 45 || history[1].Replicas != 1 {
			t.Errorf("the history is %+v (%v), want the two changes", history, err)
		}
		if got := slices.Compact(f.scaled); !slices.Equal(got, []int{45, 1}) {
			t.Errorf("the target was given %v", got)
		}
	})
}

func TestCallsTheTargetAgainOnlyIfTheFleetNeverGetsThere(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		c := f.controller(autoscale.Config{Min: 3})
		for _, step := range []struct {
			after time.Duration
			calls int
		}{{0, 1}, {5 * time.Second, 1}, {2 * time.Minute, 2}, {5 * time.Second, 2}} {
			f.store.Advance(step.after)
			if _, err := c.Once(t.Context()); err != nil || len(f.scaled) != step.calls {
				t.Fatalf("%+v: the target was given %v (%v)", step, f.scaled, err)
			}
		}
	})
}

func TestUnreachableRedisIsAnErrorAndNeverZero(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		config := f.config()
		config.ScaleToZero = true
		c := f.controller(config)
		serves(t, c, http.StatusServiceUnavailable, nil)
		_, err := c.Once(t.Context())
		must.OK(t, err)
		serves(t, c, http.StatusOK, 45.0)

		outage := redistest.Fail(f.store.Redis, redistest.Always, redistest.Any)
		if d, err := c.Once(t.Context()); !errors.Is(err, redistest.ErrInjected) {
			t.Errorf("decided %v (%v)", d, err)
		}
		serves(t, c, http.StatusServiceUnavailable, nil)
		outage.Clear()
		serves(t, c, http.StatusOK, 45.0)

		f.store.Advance(5 * time.Minute)
		serves(t, c, http.StatusServiceUnavailable, nil)
		if !slices.Equal(f.scaled, []int{45}) {
			t.Errorf("the target was given %v", f.scaled)
		}
	})
}

func serves(t *testing.T, c *autoscale.Controller, status int, replicas any) {
	t.Helper()
	w := httptest.NewRecorder()
	c.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	var body map[string]any
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || w.Code != status || body["replicas"] != replicas {
		t.Errorf("got %d %s, want %d with replicas %v", w.Code, w.Body, status, replicas)
	}
}

func TestAnyOneFailedCallLeadsToNoWrongCount(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		f.expect(f.config(), 45, "")
		var mu sync.Mutex
		var calls, victim int
		fault := redistest.LoseReply(f.store.Redis, 0, func(redis.Cmder) bool {
			mu.Lock()
			defer mu.Unlock()
			calls++
			return calls == victim
		})
		for victim = 1; victim == fault.Hits()+1; victim++ {
			calls = 0
			fault.Arm(1)
			f.store.Advance(time.Minute)
			if _, err := f.controller(f.config()).Once(t.Context()); errors.Is(err, autoscale.ErrBusy) {
				t.Fatalf("call %d left the turn taken", victim-1)
			}
		}
		if slices.Min(f.scaled) < 45 || fault.Hits() < 5 {
			t.Errorf("after %d faults the target was given %v", fault.Hits(), f.scaled)
		}
	})
}

func TestAFailedTargetIsRecordedAndTriedAgain(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		quota := errors.New("over quota")
		c, err := autoscale.New(f.client, autoscale.TargetFunc(func(context.Context, int) error { return quota }), f.config())
		must.OK(t, err)
		if _, err := c.Once(t.Context()); !errors.Is(err, quota) {
			t.Fatalf("got %v", err)
		}
		pool, err := scaling.In(f.store.Keyspace).Pool(t.Context(), "default")
		if err != nil || pool.Latest.Replicas != 0 || !strings.Contains(pool.Latest.Error, "over quota") {
			t.Errorf("recorded %+v (%v)", pool, err)
		}
		if d := f.expect(f.config(), 45, ""); d.From != 0 {
			t.Errorf("got %v, as if the first call had worked", d)
		}
	})
}

func TestATurnLeftOpenByAnOutageDoesNotHoldUpItsOwner(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		outage := redistest.Fail(f.store.Redis, 0, redistest.Any)
		c, err := autoscale.New(f.client, autoscale.TargetFunc(func(context.Context, int) error {
			if outage.Hits() == 0 {
				outage.Arm(1)
			}
			return nil
		}), autoscale.Config{})
		must.OK(t, err)
		if _, err := c.Once(t.Context()); !errors.Is(err, redistest.ErrInjected) {
			t.Fatalf("got %v", err)
		}
		_, err = c.Once(t.Context())
		must.OK(t, err)
	})
}

func TestOneControllerActsAtATime(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		var meanwhile, otherPool error
		first, err := autoscale.New(f.client, autoscale.TargetFunc(func(ctx context.Context, _ int) error {
			_, meanwhile = f.controller(autoscale.Config{Min: 7}).Once(ctx)
			_, otherPool = f.controller(autoscale.Config{Min: 2, Pool: "other"}).Once(ctx)
			return nil
		}), autoscale.Config{})
		must.OK(t, err)
		_, err = first.Once(t.Context())
		if err != nil || !errors.Is(meanwhile, autoscale.ErrBusy) || otherPool != nil || !slices.Equal(f.scaled, []int{2}) {
			t.Errorf("got %v, %v and %v, and the others scaled to %v", err, meanwhile, otherPool, f.scaled)
		}
	})
}

func TestADryRunRemembersButChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		config := f.config()
		config.DryRun = true
		c := f.controller(config)
		for _, from := range []int{0, 45} {
			if d, err := c.Once(t.Context()); err != nil || d.From != from || d.Replicas != 45 {
				t.Errorf("got %v (%v), want %d -> 45", d, err, from)
			}
		}
		if keys := f.store.Redis.Keys(t.Context(), "*scaling*").Val(); len(keys)+len(f.scaled) > 0 {
			t.Errorf("wrote %v and scaled to %v", keys, f.scaled)
		}
	})
}

func TestRunOutlastsAnErrorAndEndsWithItsContext(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var log strings.Builder
		calls := 0
		c, err := autoscale.New(f.client, autoscale.TargetFunc(func(context.Context, int) error {
			calls++
			if calls == 1 {
				return errors.New("over quota")
			}
			cancel()
			return nil
		}), autoscale.Config{Interval: time.Millisecond, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		must.OK(t, err)
		if err := c.Run(ctx); err != nil || calls != 2 || !strings.Contains(log.String(), "over quota") {
			t.Errorf("got %v after %d calls, and logged %s", err, calls, &log)
		}
	})
}

func TestBadConfigIsAClearError(t *testing.T) {
	client, err := worker.NewClient(redistest.Mini(t))
	must.OK(t, err)
	_, err = plain.Enqueue(t.Context(), client, task{})
	must.OK(t, err)
	for cause, config := range map[string]autoscale.Config{
		"minimum of 5 replicas is above the maximum of 2": {Min: 5, Max: 2},
		"cannot be negative":                              {Min: -1},
		`queue "work" has a target of 0s`:                 {Queues: map[string]time.Duration{"work": 0}},
		`unknown queue "works": Redis knows of ["work"]`:  {Queues: map[string]time.Duration{"works": time.Minute}},
	} {
		c, err := autoscale.New(client, nil, config)
		if err == nil {
			err = c.Run(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
