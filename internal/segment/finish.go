package segment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
)

// maxOffered is how many crashed attempts at a small file are remembered.
const maxOffered = 4

var errRowsChanged = fmt.Errorf("%w: this job wrote it before Redis lost some progress, and its rows have changed since", ErrExists)

// Publish puts the file at its name and returns its size. It comes after End,
// with no Upload outstanding. The segments are left for [Clear].
//
// It calls save before the name is touched, and goes on only if save proves
// that this Writer still owns the File. Between the steps of a long join it
// calls pause, whose error stops it.
func (w *Writer) Publish(ctx context.Context, save func(State) error, pause func() error) (int64, error) {
	f := w.file
	if !w.segmented {
		body, whole := w.assemble(w.settle(true))
		size, err := w.offer(ctx, whole, save, func(opts checkpoint.WriteOptions) error {
			return f.write(ctx, f.Name, body, opts)
		})
		if err == nil { // otherwise the next Cut can still save the work
			w.filling = new(segment)
		}
		return size, err
	}
	return w.offer(ctx, w.state, save, func(opts checkpoint.WriteOptions) error {
		parts, err := f.reduce(ctx, w.state, pause)
		if err != nil {
			return err
		}
		opts.Scratch, opts.Want = f.Prefix, &w.state.Stored
		_, err = f.Bucket.Compose(ctx, f.Name, parts, opts)
		if errors.Is(err, checkpoint.ErrChecksum) {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		return err
	})
}

// offer calls put to store the finished content, which whole describes, at the file's name.
//
// It looks, then saves, then writes on condition that nothing has changed since
// it looked. So a stale Writer either fails to save, or looked before its
// successor wrote and fails the condition.
func (w *Writer) offer(ctx context.Context, whole State, save func(State) error, put func(checkpoint.WriteOptions) error) (int64, error) {
	f, state, sum := w.file, &w.state, whole.Stored
	size, tag := sum.Size, f.tagFor(whole)
	if !slices.Contains(state.Offered, sum) {
		state.Offered = append(slices.Clone(state.Offered[max(0, len(state.Offered)-maxOffered+1):]), sum)
	}
	err := retry(ctx, func() error {
		current, err := f.current(ctx)
		if err != nil {
			return err
		}
		if err := save(*state); err != nil {
			return halt{err}
		}
		if current.Version != checkpoint.Absent && current.Version != state.Replaces {
			found, err := f.identify(ctx, current, state.Offered)
			switch {
			case err != nil:
				return err
			case found == sum || f.isStamped(current, tag):
				size = current.Size
				return nil
			case f.mayHaveWritten(current) && !slices.Contains(state.Offered, found):
				return errRowsChanged
			case !f.wrote(current) && !slices.Contains(state.Offered, found):
				return fmt.Errorf("%w: someone else wrote it during the export", ErrExists)
			}
		}
		err = put(checkpoint.WriteOptions{IfVersion: current.Version, Tag: tag, Stamp: f.stampFor(tag)})
		switch { // on whether the file was finished and its segments cleared, but Redis forgot
		case !errors.Is(err, ErrDamaged):
		case current.Tag == tag:
			size, err = current.Size, nil
		case f.wrote(current):
			err = errRowsChanged
		}
		return err
	})
	return size, err
}

// tagFor names the job, and the content as it was before it was cut into pieces and compressed.
func (f File) tagFor(whole State) string {
	size, sum := whole.RawSize, whole.RawCRC
	for _, entry := range whole.Entries {
		size, sum = size+entry.RawSize, 31*sum+entry.RawCRC
	}
	return fmt.Sprintf("%s %d %08x", f.Tag, size, sum)
}

func (f File) wrote(obj checkpoint.Object) bool {
	return obj.Tag == f.Tag || strings.HasPrefix(obj.Tag, f.Tag+" ")
}

// identify returns the checksum of obj, or only its size if that rules out
// every candidate.
func (f File) identify(ctx context.Context, obj checkpoint.Object, candidates []checkpoint.Checksum) (checkpoint.Checksum, error) {
	if obj.CRC32C != 0 || !slices.ContainsFunc(candidates, func(c checkpoint.Checksum) bool { return c.Size == obj.Size }) {
		return checkpoint.Checksum{Size: obj.Size, CRC32C: obj.CRC32C}, nil
	}
	var sum checkpoint.Checksum
	r, err := f.Bucket.Read(ctx, obj, 0)
	if err != nil {
		return sum, err
	}
	defer r.Close()
	_, err = io.Copy(&sum, r)
	return sum, err
}
