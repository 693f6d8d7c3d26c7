package tagged

import (
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/internal/job"
)

func TestTighteningKeepsTheTrueCountAndSettlesTheLastOpenState(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		truth, counts := map[job.State]int64{}, map[job.State]Bounds{}
		var size, open int64
		for _, state := range job.States() {
			n := random.Int64N(50)
			truth[state], counts[state], size = n, Bounds{n, n}, size+n
			if random.IntN(5) == 0 {
				counts[state] = Bounds{random.Int64N(n + 1), n + random.Int64N(50)}
				open++
			}
		}
		for state, b := range tighten(counts, size) {
			if b.Least > truth[state] || b.Most < truth[state] || open == 1 && b.Least != b.Most {
				t.Fatalf("%s has %d, and the bounds %+v with %d states open", state, truth[state], b, open)
			}
		}
	}
}
