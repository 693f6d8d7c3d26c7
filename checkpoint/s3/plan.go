package s3

import (
	"slices"

	"github.com/baton/baton/checkpoint"
)

const (
	// maxCopy is the most that one request copies. S3 allows 5 GiB, but smaller parts run side by side.
	maxCopy = 1 << 30

	// maxGroup leaves room under maxParts for sources that take several parts.
	maxGroup = maxParts / 2

	// These bound the small sources of a group, so that its join is short and needs little memory.
	maxSmall      = 256
	maxSmallBytes = 16 << 20
)

func isSmall(obj checkpoint.Object) bool { return obj.Size < minPart }

// MinCopySize implements [checkpoint.Copier].
func (b *Bucket) MinCopySize() int64 { return minPart }

// Group implements [checkpoint.Grouper]. S3 copies a source of under 5 MiB only as the last part, so each
// run of small sources is first joined to the large one before it. Then no large one is downloaded to
// fill up a part, except after a small one at the very start.
func (b *Bucket) Group(sources []checkpoint.Object) (groups [][]checkpoint.Object) {
	if len(sources) <= 2 || !slices.ContainsFunc(sources[1:len(sources)-1], isSmall) {
		return slices.Collect(slices.Chunk(sources, maxGroup))
	}
	for len(sources) > 0 {
		n, bytes := 1, int64(0)
		for n < len(sources) && isSmall(sources[n]) && n < maxSmall && bytes < maxSmallBytes {
			bytes += sources[n].Size
			n++
		}
		groups, sources = append(groups, sources[:n]), sources[n:]
	}
	return groups
}

// A part is what becomes one part of an upload. The store copies it if it is one span. Otherwise it has
// under twice minPart, and passes through this process.
type part []span

func (p part) size() (size int64) {
	for _, s := range p {
		size += s.size
	}
	return size
}

// plan cuts the concatenation of sources into parts, of which all but the last have at least minPart.
func plan(sources []checkpoint.Object) (parts []part) {
	var short part
	for _, source := range sources {
		rest := span{source, 0, source.Size}
		for rest.size > 0 {
			take := int64(maxCopy)
			if short != nil {
				take = minPart - short.size()
			}
			if rest.size < take+minPart { // what is left over would be too small to copy
				take = rest.size
			}
			var taken span
			taken, rest = rest.cut(take)
			short = append(short, taken)
			if short.size() >= minPart {
				parts, short = append(parts, short), nil
			}
		}
	}
	if short != nil {
		parts = append(parts, short)
	}
	return parts
}
