package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// Dir returns the bucket kept in a local directory, which the first write
// creates. Objects are ordinary files, and a version is a file's size and
// modification time. It keeps no tags. Workers on several machines need the directory on a
// shared file system, at the same path.
func Dir(path string) Bucket {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return dir(path)
}

type dir string

func (d dir) URL() string { return string(d) }

func (d dir) path(name string) (string, error) {
	if err := CheckName(d, name); err != nil {
		return "", err
	}
	local, err := filepath.Localize(name)
	if err != nil {
		return "", fmt.Errorf("name %q in %s: %w: this system allows no file of that name", name, d, fs.ErrInvalid)
	}
	return filepath.Join(string(d), local), nil
}

func describe(name string, info fs.FileInfo) Object {
	return Object{
		Name:     name,
		Version:  fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size()),
		Size:     info.Size(),
		Modified: info.ModTime(),
	}
}

func (d dir) Stat(_ context.Context, name string) (Object, error) {
	file, err := d.path(name)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return Object{}, refusal(err)
	}
	if !info.Mode().IsRegular() {
		return Object{}, fmt.Errorf("%s: %w: not a regular file", file, fs.ErrInvalid)
	}
	return describe(name, info), nil
}

// refusal marks an error that lasts until someone changes the directory or the name.
func refusal(err error) error {
	for _, lasting := range []error{fs.ErrPermission, errors.ErrUnsupported, syscall.EROFS, syscall.ENOTDIR, syscall.ENAMETOOLONG} {
		if errors.Is(err, lasting) {
			return fmt.Errorf("%w: %w", ErrRefused, err)
		}
	}
	return err
}

func (d dir) Read(ctx context.Context, obj Object, offset int64) (io.ReadCloser, error) {
	file, err := d.path(obj.Name)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0) // without that flag, Go makes four more system calls
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", file, ErrChanged)
	}
	if err != nil {
		return nil, refusal(err)
	}
	r := &pinnedFile{ctx, f, obj}
	_, err = f.Seek(offset, io.SeekStart)
	if err == nil {
		err = r.check()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return r, nil
}

// pinnedFile checks the version after every read, since a file, unlike an
// object, can be rewritten in place.
type pinnedFile struct {
	ctx  context.Context
	file *os.File
	obj  Object
}

func (r *pinnedFile) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if err := r.check(); err != nil {
		return 0, err
	}
	return n, err
}

func (r *pinnedFile) check() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	if describe(r.obj.Name, info).Version != r.obj.Version {
		return fmt.Errorf("read %s: %w", r.file.Name(), ErrChanged)
	}
	return r.ctx.Err()
}

func (r *pinnedFile) Close() error { return r.file.Close() }

func (d dir) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		start := path.Dir(prefix + "x")
		err := fs.WalkDir(os.DirFS(string(d)), start, func(name string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist): // never written, or deleted during the walk
			case err != nil:
				return err
			case name == start:
			case !strings.HasPrefix(name, prefix):
				if info.IsDir() {
					return fs.SkipDir
				}
			case info.Mode().IsRegular() && !yield(describe(name, info), nil):
				return fs.SkipAll
			}
			return ctx.Err()
		})
		if err != nil {
			yield(Object{}, fmt.Errorf("list %q in %s: %w", prefix, d, err))
		}
	}
}

func (d dir) Delete(_ context.Context, name string) error {
	file, err := d.path(name)
	if err != nil {
		return err
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.prune(filepath.Dir(file))
	return nil
}

// prune removes a directory and its parents while they are empty.
func (d dir) prune(directory string) {
	for directory != string(d) {
		// Remove would also unlink a symbolic link to a directory in use.
		if info, err := os.Lstat(directory); err != nil || !info.IsDir() || os.Remove(directory) != nil {
			return
		}
		directory = filepath.Dir(directory)
	}
}
