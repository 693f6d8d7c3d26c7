// Package checkpoint is where jobs read their input files and keep their
// output: a [Bucket] is a local directory or a prefix in an object store.
//
// Buckets open by URL with [Open]. A path needs nothing more; for gs:// and
// s3:// URLs, import the package checkpoint/gcs or checkpoint/s3. [Receive]
// stores an upload, and [Serve] offers an object for download.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"iter"
	"time"
)

// A Bucket holds immutable objects under slash-separated names, as
// [io/fs.ValidPath] defines them. It is safe for concurrent use.
//
// An object appears whole or not at all. Errors match [io/fs.ErrNotExist] for a
// missing object, [io/fs.ErrPermission] for refused access,
// [io/fs.ErrInvalid] for a bad name and [ErrRefused] where no retry can help.
//
// A store may also be a [Grouper], a [Copier] or a [Clearer]. Package
// buckettest checks one.
type Bucket interface {
	// URL returns what [Open] needs to reach this bucket from another process.
	URL() string

	// Stat describes the object that now stands at name.
	Stat(ctx context.Context, name string) (Object, error)

	// Read streams the stored bytes of obj, as Stat described it, from offset
	// to the end. If that version is gone, Read or the reader fails with
	// [ErrChanged]. An offset at or past the end reads as empty. The caller
	// closes the reader.
	Read(ctx context.Context, obj Object, offset int64) (io.ReadCloser, error)

	// Write stores all of r at name. It makes one attempt.
	Write(ctx context.Context, name string, r io.Reader, opts WriteOptions) (Object, error)

	// Compose stores at name the concatenation of 1 to [MaxCompose] objects,
	// without moving them through this process where the store can. It fails
	// with [ErrChanged] if one of those versions is gone. It makes one attempt.
	Compose(ctx context.Context, name string, sources []Object, opts WriteOptions) (Object, error)

	// List yields the objects whose names begin with prefix, in any order.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]

	// Delete removes the object at name. A missing one is no error.
	Delete(ctx context.Context, name string) error
}

// CheckName returns the error that a bucket gives for a name which no bucket may hold, or else nil.
func CheckName(b Bucket, name string) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("name %q in %s: %w: use a relative path with slashes and no dot segments", name, b.URL(), fs.ErrInvalid)
	}
	return nil
}

// MaxCompose is the most sources that one call of Compose takes, except in a [Grouper].
const MaxCompose = 32

// A Grouper is a Bucket that chooses how a long list of objects is joined. Its
// Compose takes any group that it returns, however long.
type Grouper interface {
	// Group cuts sources into runs, in order. The caller composes each run of
	// two or more, and asks again with the results until one run is left. So
	// unless there is one source, there must be fewer runs than sources.
	Group(sources []Object) [][]Object
}

// A Copier is a Bucket whose Compose has to download sources that are small. An
// export then sends its small segments again as one, once they add up to enough.
type Copier interface {
	// MinCopySize returns the least size of a source that is joined in the store.
	MinCopySize() int64
}

// A Clearer is a Bucket that can hold more than List shows, such as old
// versions and unfinished uploads.
type Clearer interface {
	// Clear removes for good all that is under prefix, which ends in a slash,
	// and all that was left by writes that had it as their Scratch.
	Clear(ctx context.Context, prefix string) error
}

// An Object describes one version of a stored file.
type Object struct {
	Name     string
	Version  string // opaque; changes whenever the object is replaced
	Size     int64
	CRC32C   uint32 // zero where the store keeps none
	Tag      string // as written; empty where the store keeps none
	Modified time.Time
}

// WriteOptions are the conditions of a Write or Compose. The zero value
// replaces whatever stands at the name.
type WriteOptions struct {
	// IfVersion is the version that must stand at the name, or [Absent].
	// Otherwise nothing is stored and the error is [ErrChanged].
	IfVersion string

	// Want is what the content must add up to. Otherwise nothing is stored
	// and the error is [ErrChecksum].
	Want *Checksum

	// Tag names the writer, in stores that keep metadata.
	Tag string

	// Stamp, if not zero, is the fraction of a second to give the object's
	// Modified. It is for a store that keeps no tags but can set that time, as
	// a directory can. Others ignore it.
	Stamp time.Duration

	// Scratch is a prefix, ending in a slash, that the caller will clear. A
	// store that needs a temporary object puts it there, so that a killed
	// process leaves nothing beside the name. A name that is itself under
	// Scratch is temporary, and belongs in the standard storage class.
	Scratch string
}

// Absent is the IfVersion that requires that no object stands at the name.
const Absent = "absent"

// A Checksum identifies content by its length and its CRC-32C (Castagnoli).
type Checksum struct {
	Size   int64  `json:"size"`
	CRC32C uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write extends the checksum by p. It never fails.
func (c *Checksum) Write(p []byte) (int, error) {
	c.Size += int64(len(p))
	c.CRC32C = crc32.Update(c.CRC32C, castagnoli, p)
	return len(p), nil
}

var (
	// ErrChanged reports that an object is not at the version asked for.
	ErrChanged = errors.New("the object was created, replaced or removed meanwhile")

	// ErrChecksum reports content that does not match [WriteOptions.Want].
	ErrChecksum = errors.New("the content does not match its checksum")

	// ErrRefused reports a failure that lasts until someone changes the store or
	// its settings, such as a bucket that does not exist. A job that meets it in
	// an import or an export is dead at once, and keeps its progress.
	ErrRefused = errors.New("the store refuses, and a retry cannot help")
)
