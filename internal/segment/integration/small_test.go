package integration_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/segment"
)

type copier struct{ checkpoint.Bucket }

func (copier) MinCopySize() int64 { return 100 }

func TestSmallSegmentsSentAgainAsOneGiveTheSameFileAfterLostCommits(t *testing.T) {
	for _, name := range []string{"f", "f.gz", "社員.zip"} {
		e, random := begin(t, copier{checkpoint.Dir(t.TempDir())}, name), rand.New(rand.NewPCG(1, 2))
		w, want, committed := e.resume(), "", 0
		for i := range 80 {
			saved, text := e.saved, fmt.Sprintf("%0*d\n", random.IntN(40), i)
			w.Append([]byte(text))
			e.cut(w)
			if random.IntN(10) == 0 { // a crash between the upload and its commit
				e.saved = saved
				w = e.resume()
				continue
			}
			want += text
			committed++
		}
		e.end(w)
		var state segment.State
		e.want(json.Unmarshal(e.saved, &state), nil)
		if state.Segments > committed*3/4 {
			t.Errorf("%s: %d cuts made a chain of %d", name, committed, state.Segments)
		}
		e.want(e.finish(""), nil)
		e.holds(want)
	}
}
