package iteration

import (
	"errors"
	"slices"

	"github.com/baton/baton/internal/digest"
	"github.com/baton/baton/progress"
)

const notListed = -1

var (
	errNoRoster = errors.New("it began by position, and Baton has no record of which items those were: the list was too long, or an older " +
		"release ran it. Its progress is kept: restore Slice or Pages with the list that it had and retry the job, or restart it")
	errUnmatched = errors.New("it began by position, and Baton cannot tell which of the items are done, because some have changed and their " +
		"key is none of their first four integers and strings. Its progress is kept: use such a field as the key and retry the job, or restart it")
)

// match returns each item's place in the roster, or notListed. The roster's first done items are
// finished. So is any item for which pending is false, whatever its place.
func match[T any, K progress.ID](r *roster, done int, items []T, keys []K, pending []bool) ([]int, error) {
	keyDigester, keySums := digest.New[K](), make([]uint64, len(keys))
	for i := range keys {
		keySums[i] = keyDigester.Sum(&keys[i])
	}
	wholes, keyColumns := inspect(r, items, keySums)

	// Several fields may equal the key by chance, in a short list. They are believed if they agree.
	var places []int
	for _, column := range keyColumns {
		byKey, distinct := r.column(column)
		if !distinct && column > 0 {
			continue
		}
		found := lookUp(byKey, keySums)
		if places != nil && !slices.Equal(places, found) {
			places = nil
			break
		}
		places = found
	}
	if places != nil {
		return places, nil
	}

	// With no key to go by, only unchanged items can be found. One that is not found may be a finished
	// item that has changed, unless every finished item was found.
	byWhole, _ := r.column(0)
	places = lookUp(byWhole, wholes)
	present := make(map[uint64]bool, len(wholes))
	doubtful := false
	for i, whole := range wholes {
		if present[whole] && places[i] != notListed { // they differ in something that a digest does not see
			return nil, errUnmatched
		}
		present[whole] = true
		doubtful = doubtful || pending[i] && places[i] == notListed
	}
	for place := range done {
		if doubtful && !present[r.sum(place, 0)] {
			return nil, errUnmatched
		}
	}
	return places, nil
}

// inspect returns the digest of each item, and the columns of the roster that equal the key in all of them.
func inspect[T any](r *roster, items []T, keySums []uint64) (wholes []uint64, keyColumns []int) {
	digester := digest.New[T]()
	names := append([]string{""}, digester.Fields()...)
	differs := make([]bool, len(names))
	var sums []uint64
	for i := range items {
		sums = digester.AppendSums(sums[:0], &items[i])
		wholes = append(wholes, sums[0])
		for j, sum := range sums {
			differs[j] = differs[j] || sum != keySums[i]
		}
	}
	for column, name := range append([]string{""}, r.fields...) {
		if j := slices.Index(names, name); j >= 0 && !differs[j] {
			keyColumns = append(keyColumns, column)
		}
	}
	return wholes, keyColumns
}

func lookUp(places map[uint64]int, sums []uint64) []int {
	found := make([]int, len(sums))
	for i, sum := range sums {
		place, ok := places[sum]
		if !ok {
			place = notListed
		}
		found[i] = place
	}
	return found
}
