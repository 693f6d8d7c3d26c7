package segment

import (
	"bytes"

	"github.com/baton/baton/checkpoint"
)

// MinCopySize returns the least size of a segment that the bucket joins without a download.
func MinCopySize(bucket checkpoint.Bucket) int64 {
	if copier, ok := bucket.(checkpoint.Copier); ok {
		return min(copier.MinCopySize(), segmentSize)
	}
	return 0
}

// A smallRun has the latest segments of a Writer, while together they are too small for the store to copy.
// Sending them again as one spares a slow export the download of its whole file.
type smallRun struct {
	before State    // that the first of them follows
	body   [][]byte // nil if there are none
}

// add takes the segment that leads from before to next. If that ends a run of several, it returns the run.
func (r *smallRun) add(before, next State, body [][]byte, enough int64) (ended smallRun, ok bool) {
	if r.body == nil {
		r.before = before
	}
	if !next.Sealed && next.Stored.Size-r.before.Stored.Size < enough {
		r.body = append(r.body, bytes.Join(body, nil)) // a copy, since a short piece can hold on to a whole buffer
		return ended, false
	}
	ended, ok = smallRun{r.before, append(r.body, body...)}, r.body != nil
	*r = smallRun{}
	return ended, ok
}
