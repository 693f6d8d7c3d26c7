package s3

import (
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/checkpoint"
)

// join plans one Compose, checks the plan against S3's limits, and returns the result and the bytes downloaded.
func join(t *testing.T, sources []checkpoint.Object) (joined checkpoint.Object, downloaded int64) {
	t.Helper()
	parts := plan(sources)
	at, offset := 0, int64(0)
	for i, p := range parts {
		if p.size() < minPart && i < len(parts)-1 || p.size() > 5<<30 || len(p) > 1 && p.size() > 3*minPart || i >= maxParts {
			t.Fatalf("part %d of %d has %d bytes in %d spans", i+1, len(parts), p.size(), len(p))
		}
		for _, s := range p {
			for offset == sources[at].Size {
				at, offset = at+1, 0
			}
			if s.of != sources[at] || s.offset != offset || s.size <= 0 {
				t.Fatalf("span %+v does not follow byte %d of source %d", s, offset, at)
			}
			offset += s.size
		}
		joined.Size += p.size()
		if len(p) > 1 {
			downloaded += p.size()
		}
	}
	return joined, downloaded
}

func TestAnySourcesJoinWithinS3sLimitsAndFewLargeOnesAreDownloaded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int64{0, 1, 100 << 10, minPart - 1, minPart, minPart + 1, 2*minPart - 1, 2 * minPart, maxCopy + 1, 6 << 30}
	for round := range 300 {
		sources := make([]checkpoint.Object, 1+random.IntN(600))
		lowest := random.IntN(len(sizes))
		palette := sizes[lowest : lowest+1+random.IntN(len(sizes)-lowest)]
		if round < 3 { // more than one upload can take
			sources, palette = make([]checkpoint.Object, 25_000), sizes[2+round:5]
		}
		var total, small, downloaded int64
		for i := range sources {
			sources[i].Size = palette[random.IntN(len(palette))]
			total += sources[i].Size
			if isSmall(sources[i]) {
				small += sources[i].Size
			}
		}
		for len(sources) > 1 {
			groups := new(Bucket).Group(sources)
			if len(groups) >= len(sources) {
				t.Fatalf("round %d: %d sources make %d groups", round, len(sources), len(groups))
			}
			sources = nil
			for _, group := range groups {
				joined, n := join(t, group)
				sources, downloaded = append(sources, joined), downloaded+n
			}
		}
		if sources[0].Size != total || downloaded > 2*small+2*minPart {
			t.Errorf("round %d: joined %d of %d bytes, and downloaded %d where %d are in small sources", round, sources[0].Size, total, downloaded, small)
		}
	}
}
