package store

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/redistest"
)

func TestOnlyTheHolderOfAScalingTurnRecordsAndHistoryIsBounded(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		ctx := t.Context()
		s, err := New(rdb, Options{})
		if err != nil {
			t.Fatal(err)
		}
		take := func(token string, want bool) {
			t.Helper()
			if got, err := s.TakeScalingTurn(ctx, "p", token, time.Minute); got != want || err != nil {
				t.Fatalf("%s took the turn: %v, %v", token, got, err)
			}
		}
		end := func(token string, replicas int, notable bool) {
			t.Helper()
			if err := s.EndScalingTurn(ctx, ScalingPool{"p", ScalingDecision{At: 1, Replicas: replicas}, token}, token, notable); err != nil {
				t.Fatal(err)
			}
		}
		expect := func(latest, length, recorded int) {
			t.Helper()
			pools, err := s.ScalingPools(ctx)
			if err != nil || len(pools) != 1 || pools[0].Latest.Replicas != latest {
				t.Fatalf("pools are %+v (%v), want one at %d", pools, err, latest)
			}
			history, err := s.ScalingHistory(ctx, "p")
			if err != nil || len(history) != length || history[length-1].Replicas != recorded {
				t.Fatalf("%d decisions (%v), want %d that end at %d", len(history), err, length, recorded)
			}
		}

		take("a", true)
		take("a", true) // a repeat
		take("b", false)
		end("b", 9, true)
		end("a", 1, true)
		end("a", 1, true)
		expect(1, 1, 1)

		take("b", true)
		end("b", 2, false)
		expect(2, 1, 1)

		s.Advance(time.Minute)
		for range MaxScalingHistory {
			rdb.RPush(ctx, s.scaling().key("scaling:history:p"), "{}")
		}
		take("c", true)
		end("c", 3, false)
		expect(3, MaxScalingHistory, 3)
		for _, key := range rdb.Keys(ctx, "*scaling:*").Val() {
			if rdb.ZScore(ctx, s.scaling().key("expiries"), key).Err() != nil {
				t.Errorf("%s never expires", key)
			}
		}
	})
}
