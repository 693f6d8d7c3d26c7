package stats

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestQuantilesAreWithinAnEighth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for scale := 10 * time.Microsecond; scale < 1000*time.Hour; scale *= 7 {
		var h Histogram
		var sum time.Duration
		all := make([]time.Duration, 1000)
		for i := range all {
			all[i] = time.Duration(random.Int64N(int64(scale))).Truncate(time.Microsecond)
			h.Observe(all[i])
			sum += all[i]
		}
		slices.Sort(all)
		for _, rank := range []int{500, 950, 990} {
			if got, want := h.Quantile(float64(rank)/1000), all[rank-1]; (got - want).Abs() > want/8 {
				t.Errorf("quantile %d of durations up to %v = %v, want %v", rank, scale, got, want)
			}
		}
		if (h.Mean() - sum/1000).Abs() > time.Microsecond {
			t.Errorf("mean = %v, want %v", h.Mean(), sum/1000)
		}
	}
}

func FuzzTallySurvivesEncoding(f *testing.F) {
	f.Add(`{"0":3,"6":1.2345678901234e+15,"200":1}`)
	f.Add(`{"-1":1,"999":2,"":}`)
	f.Fuzz(func(t *testing.T, text string) {
		var read, again Tally
		read.addEncoded(text)
		for i := range tallyCells {
			*read.cell(i) %= 1 << 53
		}
		if again.addEncoded(string(read.encode())); again != read {
			t.Errorf("%s came back as %s", read.encode(), again.encode())
		}
	})
}
