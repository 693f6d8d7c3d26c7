// Package segment writes one file of any size to a bucket, across any number
// of processes.
//
// A [Writer] compresses its input in independent pieces and, at each Cut,
// makes them an immutable segment. The [State] after a segment is all that
// the next Writer needs: a resume reads nothing from the store. Publish joins
// the segments inside the store.
//
// A segment's name holds its number, its Writer's random token, and the token
// of the segment before it. So the State names only the last segment and stays
// the same size, and what a crashed or stale Writer uploaded is off the chain.
package segment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/baton/baton/checkpoint"
)

// A File says where an export goes. It is the same for every Writer of it.
type File struct {
	Bucket    checkpoint.Bucket
	Name      string // its ending picks the compression, unless there is an Archive
	Archive   Archive
	Ext       string // for the entry in a zip whose name has no other, such as ".csv"
	Overwrite bool
	Prefix    string // ends in a slash, and holds this file's segments and nothing else
	Tag       string // names the job in the finished file's metadata
}

// State is how far a File has come.
type State struct {
	Began    int64  `json:"began"`    // Unix seconds, the date of a zip entry
	Replaces string `json:"replaces"` // the version that stood at the name when the export began

	Segments int                 `json:"segments,omitempty"`
	Last     string              `json:"last,omitempty"` // the token of the last segment
	Stored   checkpoint.Checksum `json:"stored,omitzero"`
	RawSize  int64               `json:"rawSize,omitempty"` // in an Archive, of the current entry
	RawCRC   uint32              `json:"rawCRC,omitempty"`
	Entries  []Entry             `json:"entries,omitempty"` // of an Archive, before the current one
	Sealed   bool                `json:"sealed,omitempty"`  // the last segment ends the file

	// Offered has the checksums of the latest attempts to publish. In a store that keeps no tags, they
	// tell whether the file at the name is our own.
	Offered []checkpoint.Checksum `json:"offered,omitempty"`
}

var (
	// ErrExists reports someone else's file at the name.
	ErrExists = errors.New("the destination already exists")

	// ErrDamaged reports a segment that is missing or not as it was written.
	ErrDamaged = errors.New("part of the export was removed or changed in the store, so restart the job")
)

// Begin returns the first State, or refuses a name that is taken.
func (f File) Begin(ctx context.Context, now time.Time) (State, error) {
	var current checkpoint.Object
	err := retry(ctx, func() (err error) {
		current, err = f.current(ctx)
		return err
	})
	if err == nil && current.Version != checkpoint.Absent && !f.Overwrite && !f.wrote(current) {
		if f.mayHaveWritten(current) { // so it goes on, but may not replace the file
			return State{Began: now.Unix(), Replaces: checkpoint.Absent}, nil
		}
		err = fmt.Errorf("%w: choose another name, or ask for Overwrite", ErrExists)
	}
	return State{Began: now.Unix(), Replaces: current.Version}, err
}

// current describes what stands at the name, which may be Absent.
func (f File) current(ctx context.Context) (checkpoint.Object, error) {
	obj, err := f.Bucket.Stat(ctx, f.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return checkpoint.Object{Version: checkpoint.Absent}, nil
	}
	return obj, err
}

// Hopeless reports whether no later attempt can get past err.
func Hopeless(err error) bool {
	return errors.Is(err, ErrExists) || errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, checkpoint.ErrRefused)
}

// retry rides out two seconds of errors. A longer outage is for the job's own
// retries, which free its slot meanwhile.
func retry(ctx context.Context, attempt func() error) error {
	for wait := 50 * time.Millisecond; ; wait *= 3 {
		err := attempt()
		if err == nil || wait > 2*time.Second || Hopeless(err) || errors.Is(err, fs.ErrPermission) {
			return err
		}
		if stop, ok := errors.AsType[halt](err); ok {
			return stop.error
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return errors.Join(err, context.Cause(ctx))
		}
	}
}

// halt carries an error of the caller's through retry.
type halt struct{ error }

func (h halt) Unwrap() error { return h.error }
