package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"
)

func (d dir) Write(ctx context.Context, name string, r io.Reader, opts WriteOptions) (Object, error) {
	return d.store(ctx, name, opts, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// Group implements [Grouper]. Parts that were joined along the way would be a third copy on the disk.
func (d dir) Group(sources []Object) [][]Object { return [][]Object{sources} }

func (d dir) Compose(ctx context.Context, name string, sources []Object, opts WriteOptions) (Object, error) {
	if len(sources) == 0 {
		return Object{}, fmt.Errorf("compose %s: %w: it has no sources", name, fs.ErrInvalid)
	}
	if opts.Scratch != "" {
		d.removeAttempts(ctx, name, opts.Scratch)
	}
	return d.store(ctx, name, opts, func(w io.Writer) error {
		buf := make([]byte, 256<<10)
		for _, source := range sources {
			r, err := d.Read(ctx, source, 0)
			if err != nil {
				return err
			}
			_, err = io.CopyBuffer(w, r, buf)
			r.Close()
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// attemptPrefix starts the name of each temporary file for an object.
func attemptPrefix(name, scratch string) string {
	return path.Join(scratch, fmt.Sprintf(".tmp-%08x-", crc32.ChecksumIEEE([]byte(name))))
}

// removeAttempts frees the space of the joins that killed processes have left half done.
func (d dir) removeAttempts(ctx context.Context, name, scratch string) {
	for attempt, err := range d.List(ctx, attemptPrefix(name, scratch)) {
		if err == nil {
			_ = d.Delete(ctx, attempt.Name) // it goes with the rest of scratch otherwise
		}
	}
}

// store fills a temporary file, checks it, and only then gives it its name.
func (d dir) store(ctx context.Context, name string, opts WriteOptions, fill func(io.Writer) error) (Object, error) {
	target, err := d.path(name)
	if err != nil {
		return Object{}, err
	}
	scratch := opts.Scratch
	if scratch == "" {
		scratch = path.Dir(name)
	}
	temp, err := d.path(attemptPrefix(name, scratch) + rand.Text())
	if err != nil {
		return Object{}, err
	}
	defer func() {
		os.Remove(temp)
		d.prune(filepath.Dir(temp))
	}()

	var sum Checksum
	info, err := createSynced(temp, opts.Stamp, func(w io.Writer) error { return fill(io.MultiWriter(w, &sum)) })
	if err == nil && opts.Want != nil && sum != *opts.Want {
		err = ErrChecksum
	}
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = inDirectory(target, func() error { return publish(temp, target, opts.IfVersion) })
	}
	if err != nil {
		return Object{}, fmt.Errorf("write %s: %w", target, err)
	}
	syncDirectory(filepath.Dir(target))
	return describe(name, info), nil
}

func createSynced(file string, stamp time.Duration, fill func(io.Writer) error) (fs.FileInfo, error) {
	var f *os.File
	err := inDirectory(file, func() (err error) {
		f, err = os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = fill(f)
	if err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	// The kernel's own stamps are too coarse to tell two quick writes apart.
	if err := os.Chtimes(file, time.Time{}, stamped(time.Now(), stamp)); err != nil {
		return nil, err
	}
	return os.Stat(file)
}

// stamped returns the latest time up to now that has stamp as its fraction of a second, or now if there is no stamp.
func stamped(now time.Time, stamp time.Duration) time.Time {
	if stamp == 0 {
		return now
	}
	return now.Add(-stamp).Truncate(time.Second).Add(stamp)
}

// inDirectory makes the directory of file and calls create, again if a
// concurrent Delete pruned the directory in between.
func inDirectory(file string, create func() error) (err error) {
	for range 10 {
		err = os.MkdirAll(filepath.Dir(file), 0o777)
		if err == nil {
			err = create()
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return refusal(err)
}

// replacing makes the check and rename of a conditional replacement one step
// within this process. File systems offer nothing portable between processes.
var replacing sync.Mutex

func publish(temp, target, ifVersion string) error {
	if ifVersion == Absent {
		err := os.Link(temp, target)
		if errors.Is(err, fs.ErrExist) {
			return ErrChanged
		}
		return err
	}
	replacing.Lock()
	defer replacing.Unlock()
	if ifVersion != "" {
		info, err := os.Stat(target)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err != nil || describe("", info).Version != ifVersion {
			return ErrChanged
		}
	}
	return os.Rename(temp, target)
}

// syncDirectory makes a new name survive a power cut, on systems that can.
func syncDirectory(directory string) {
	if f, err := os.Open(directory); err == nil {
		_ = f.Sync()
		f.Close()
	}
}
