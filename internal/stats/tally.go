package stats

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
)

// A Tally adds up the runs of some jobs over some time.
type Tally struct {
	Completed   int64
	Failed      int64 // runs that returned an error, whether or not the job then died
	Dead        int64
	Interrupted int64
	Crashed     int64
	Wait        Histogram // of each run that started
	Run         Histogram // of each job that completed, over all its runs
}

// histogramBins reach about fifty days in microseconds, at four bins to a doubling.
const histogramBins = 164

// A Histogram holds durations to within an eighth, and their mean exactly.
type Histogram struct {
	Count  int64
	micros int64
	bins   [histogramBins]int64
}

// Observe adds a duration. A negative one, which unequal clocks can give, counts as zero.
func (h *Histogram) Observe(d time.Duration) {
	micros := max(d.Microseconds(), 0)
	shift := max(bits.Len64(uint64(micros))-3, 0)
	h.bins[min(4*shift+int(micros>>shift), histogramBins-1)]++
	h.Count++
	h.micros += micros
}

// Mean is zero for an empty histogram.
func (h *Histogram) Mean() time.Duration {
	return time.Duration(float64(h.micros) / float64(max(h.Count, 1)) * float64(time.Microsecond))
}

// Quantile returns the duration that a share q of the observations did not exceed.
func (h *Histogram) Quantile(q float64) time.Duration {
	rank := int64(math.Ceil(q * float64(h.Count)))
	for bin, count := range &h.bins {
		rank -= count
		if rank <= 0 && count > 0 {
			shift := max(bin/4-1, 0)
			return time.Duration((bin-4*shift)<<shift+1<<shift/2) * time.Microsecond
		}
	}
	return 0
}

const (
	tallyCounters = 9
	tallyCells    = tallyCounters + 2*histogramBins
)

// cell numbers every figure of a tally. The numbers are stored, so they must not change.
func (t *Tally) cell(i int) *int64 {
	switch {
	case i >= tallyCounters+histogramBins:
		return &t.Run.bins[i-tallyCounters-histogramBins]
	case i >= tallyCounters:
		return &t.Wait.bins[i-tallyCounters]
	}
	return [tallyCounters]*int64{
		&t.Completed, &t.Failed, &t.Dead, &t.Interrupted, &t.Crashed, &t.Wait.Count, &t.Wait.micros, &t.Run.Count, &t.Run.micros,
	}[i]
}

// Add adds another tally to t.
func (t *Tally) Add(other *Tally) {
	for i := range tallyCells {
		*t.cell(i) += *other.cell(i)
	}
}

// encode writes the cells that are not zero as a JSON object, which a script can add to another.
func (t *Tally) encode() []byte {
	cells := map[int]int64{}
	for i := range tallyCells {
		if n := *t.cell(i); n != 0 {
			cells[i] = n
		}
	}
	return codec.EncodeOwn(cells)
}

// addEncoded is far quicker than encoding/json, which matters when a page adds up thousands.
func (t *Tally) addEncoded(text string) {
	for pair := range strings.SplitSeq(strings.Trim(text, "{}"), ",") {
		name, value, _ := strings.Cut(strings.TrimPrefix(pair, `"`), `":`)
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < tallyCells {
			n, _ := strconv.ParseFloat(value, 64) // Lua writes a large sum with an exponent
			*t.cell(i) += int64(n)
		}
	}
}
