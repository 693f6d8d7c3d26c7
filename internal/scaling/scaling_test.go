package scaling

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestOnlyTheHolderOfAScalingTurnRecordsAndHistoryIsBounded(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		ctx := t.Context()
		k, err := script.NewKeyspace(rdb, script.Options{})
		if err != nil {
			t.Fatal(err)
		}
		s := In(k)
		take := func(token string, want bool) {
			t.Helper()
			if got, err := s.TakeTurn(ctx, "p", token, time.Minute); got != want || err != nil {
				t.Fatalf("%s took the turn: %v, %v", token, got, err)
			}
		}
		end := func(token string, replicas int, notable bool) {
			t.Helper()
			if err := s.EndTurn(ctx, Pool{Name: "p", Latest: Decision{At: 1, Replicas: replicas}, Memory: token}, token, notable); err != nil {
				t.Fatal(err)
			}
		}
		expect := func(latest, length, recorded int) {
			t.Helper()
			pools, err := s.Pools(ctx)
			if err != nil || len(pools) != 1 || pools[0].Latest.Replicas != latest {
				t.Fatalf("pools are %+v (%v), want one at %d", pools, err, latest)
			}
			history, err := s.History(ctx, "p")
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

		k.Advance(time.Minute)
		for range maxHistory {
			rdb.RPush(ctx, k.First().Key("scaling:history:p"), "{}")
		}
		take("c", true)
		end("c", 3, false)
		expect(3, maxHistory, 3)
		for _, key := range rdb.Keys(ctx, "*scaling:*").Val() {
			if rdb.ZScore(ctx, k.First().Key("expiries"), key).Err() != nil {
				t.Errorf("%s never expires", key)
			}
		}
	})
}
