package sqlstore

import "sync"

// filterBits take 2 MiB. They rule out 99% of new digests after a million notes, and half after ten million.
const filterBits = 1 << 24

// A filter is a Bloom filter of notes' digests. Most keys are new, and it spares the database a look-up for those.
type filter struct {
	mu    sync.Mutex
	words []uint64 // made for the first note
}

func bitsOf(digest int64) [2]uint32 {
	return [2]uint32{uint32(digest) % filterBits, uint32(digest>>32) % filterBits}
}

// add must come before the notes can be read.
func (f *filter) add(notes []Seen) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.words == nil && len(notes) > 0 {
		f.words = make([]uint64, filterBits/64)
	}
	for _, note := range notes {
		for _, bit := range bitsOf(note.Digest) {
			f.words[bit/64] |= 1 << (bit % 64)
		}
	}
}

// lacks reports whether no note can have the digest.
func (f *filter) lacks(digest int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, bit := range bitsOf(digest) {
		if f.words == nil || f.words[bit/64]&(1<<(bit%64)) == 0 {
			return true
		}
	}
	return false
}
