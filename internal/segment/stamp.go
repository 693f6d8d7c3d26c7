package segment

import (
	"hash/crc32"
	"time"

	"github.com/baton/baton/checkpoint"
)

// A directory keeps no tags, so the finished file carries a digest of its tag as the fraction of a second in its
// modification time. The first four digits stand for the job, and the other five for the content.
//
// That is too short to justify replacing a file. It only lets the export go on past one that may be its own, and
// then leave that in place if it has the same rows.
const contentStamps = 100 * time.Microsecond

func (f File) stampFor(tag string) time.Duration {
	digest := func(text string) time.Duration { return time.Duration(crc32.ChecksumIEEE([]byte(text))) }
	job := 1 + digest(f.Tag)%(time.Second/contentStamps-1) // never zero, which any time in whole seconds would match
	return job*contentStamps + 1 + digest(tag)%(contentStamps-1)
}

func stampOf(obj checkpoint.Object) time.Duration { return time.Duration(obj.Modified.Nanosecond()) }

// mayHaveWritten reports whether obj has no tag, and has this job's stamp.
func (f File) mayHaveWritten(obj checkpoint.Object) bool {
	return obj.Tag == "" && obj.CRC32C == 0 && stampOf(obj)/contentStamps == f.stampFor("")/contentStamps
}

// isStamped reports whether obj has the stamp of both this job and the content that tag names.
func (f File) isStamped(obj checkpoint.Object, tag string) bool {
	return f.mayHaveWritten(obj) && stampOf(obj) == f.stampFor(tag)
}
