package engine

import (
	"testing"

	"github.com/baton/baton/internal/queue"
)

func TestALoanGoesToItsTenantsFirstJobWhateverTheirWeights(t *testing.T) {
	s := &session{instance: new(instance)}
	var waiters []*loan
	for weight := 1; weight <= 3; weight++ {
		waiters = append(waiters, &loan{session: s, next: queue.Contender{Score: int64(100 * weight), Weight: weight}})
	}
	ordered := inOrder(waiters, 0)
	if len(ordered) != 3 {
		t.Fatalf("%d of 3 waiters are left", len(ordered))
	}
	for _, w := range ordered {
		if w.next.Score != 100 {
			t.Errorf("the loan for the job of weight %d starts from %d", w.next.Weight, w.next.Score)
		}
	}
}
