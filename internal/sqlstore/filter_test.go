package sqlstore

import (
	"math/rand/v2"
	"testing"
)

func TestFilterKnowsEveryNoteAndFewOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	notes := make([]Seen, 100_000)
	for i := range notes {
		notes[i].Digest = int64(random.Uint64())
	}
	var f filter
	if !f.lacks(notes[0].Digest) {
		t.Error("an empty filter has a digest")
	}
	f.add(notes)
	mistaken := 0
	for _, note := range notes {
		if f.lacks(note.Digest) {
			t.Fatalf("the filter lacks %d, which was added", note.Digest)
		}
		if !f.lacks(int64(random.Uint64())) {
			mistaken++
		}
	}
	if mistaken > len(notes)/1000 {
		t.Errorf("%d of %d new digests would be looked up", mistaken, len(notes))
	}
}
