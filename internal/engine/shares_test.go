package engine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/internal/queue"
)

// With a slot for each tenant, taking slots back must come to an end, near the weights' shares.
func TestDividingSettlesNearTheShares(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		tenants := make([]party, 2+random.IntN(4))
		held, slots, total := queue.Holdings{}, len(tenants)+random.IntN(40), 0
		for i := range tenants {
			tenants[i] = party{holder: fmt.Sprint(i), weight: 1 + random.IntN(5)}
			total += tenants[i].weight
		}
		held[tenants[0].holder] = slots
		for round := 0; ; round++ {
			var waiters, loops []party
			for _, tenant := range tenants {
				waiters = append(waiters, tenant, tenant, tenant)
				for range held[tenant.holder] {
					loops = append(loops, tenant)
				}
			}
			if len(divide(waiters, loops, held)) == 0 {
				break
			}
			if round > slots {
				t.Fatalf("%v never settle: %v", tenants, held)
			}
		}
		for _, tenant := range tenants {
			if share := (slots - len(tenants)) * tenant.weight / total; held[tenant.holder] < max(share, 1) {
				t.Fatalf("%v hold %v of %d slots", tenants, held, slots)
			}
		}
	}
}

func TestWaiterOfALighterStrictQueueDisplacesNothing(t *testing.T) {
	waiter, loop := party{holder: "b", weight: 1, priority: 9, queueRank: 1}, party{holder: "a", weight: 1, queueRank: 2}
	if moves := divide([]party{waiter}, []party{loop}, queue.Holdings{"a": 5}); moves != nil {
		t.Errorf("the moves are %v", moves)
	}
}
