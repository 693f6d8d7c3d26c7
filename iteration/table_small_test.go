package iteration_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/baton/baton/iteration"
)

func TestSmallFileTakesNoLargeBuffers(t *testing.T) {
	type person struct {
		ID   int
		Name string
	}
	for format, content := range inBothFormats(t, [][]any{{"id", "name"}, {1, "Ada"}, {2, "Grace"}}) {
		file := iteration.Table[person](uploaded(t, content), "staff")
		least := uint64(math.MaxUint64)
		for range 50 { // other goroutines allocate too, and a pool may drop what it is given
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := scanFile(t, file, nil); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		if most := uint64(32<<10 + 150*len(content)); least > most {
			t.Errorf("%s: reading %d bytes allocated %d, want at most %d", format, len(content), least, most)
		}
	}
}
