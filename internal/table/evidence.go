package table

import "slices"

// What it takes to rule out a reading of a column.
const (
	minWitnesses = 3  // different cells that it cannot read,
	minShare     = 10 // which are at least one in this many of the column's cells

	// The cells that only it can read must then be few enough to be mistakes:
	minMajority   = 4  // outnumbered this many times,
	maxMistakes   = 5  // and no more than this,
	mistakesShare = 50 // or one for this many witnesses
)

// evidence counts a column's cells by the set of readings that each allows.
// A reading is one bit of R.
type evidence[R ~uint8] struct {
	count    [8]int
	examples [8][]string // different cells, up to minWitnesses
}

func (e *evidence[R]) add(allowed R, cell string) {
	e.count[allowed]++
	if examples := e.examples[allowed]; len(examples) < minWitnesses && !slices.Contains(examples, cell) {
		e.examples[allowed] = append(examples, cell)
	}
}

// cells counts those that allow one reading and not another, which may be zero.
func (e *evidence[R]) cells(allow, exclude R) (count, different int) {
	for set := range R(len(e.count)) {
		if set&allow != 0 && set&exclude == 0 {
			count += e.count[set]
			different += len(e.examples[set])
		}
	}
	return count, different
}

// remaining returns the reading that fits most cells, together with each rival
// that the evidence does not rule out.
func (e *evidence[R]) remaining(all R, filled int, wholeFile bool) R {
	var best R
	most := 0
	for reading := R(1); reading <= all; reading <<= 1 {
		if fits, _ := e.cells(reading, 0); fits > most {
			best, most = reading, fits
		}
	}
	remaining := all
	for rival := R(1); rival <= all && most > 0; rival <<= 1 {
		fits, _ := e.cells(rival, 0)
		witnesses, different := e.cells(best, rival)
		mistakes, _ := e.cells(rival, best)
		needless := wholeFile && fits == 0 // no cell in the file can be read that way
		enough := different >= minWitnesses && witnesses*minShare >= filled
		undisputed := mistakes*minMajority <= witnesses && mistakes <= max(maxMistakes, witnesses/mistakesShare)
		if needless || enough && undisputed {
			remaining &^= rival
		}
	}
	return remaining
}
