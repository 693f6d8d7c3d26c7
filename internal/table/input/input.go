// Package input turns one version of a stored file into a stream of UTF-8
// text that can be reopened at any offset.
package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/baton/baton/checkpoint"
)

// A File is what it takes to read the same text again. It is kept in cursors.
type File struct {
	Version  string `json:"version"`
	Encoding string `json:"encoding,omitempty"` // as the user named it

	// Plain is set for uncompressed UTF-8, where an offset in the text is an
	// offset in the file, less the length of its BOM.
	Plain bool  `json:"plain,omitempty"`
	BOM   int64 `json:"bom,omitempty"`
}

// A Stream is the text of a file, without its BOM.
type Stream struct {
	File File
	Size int64 // of the file as stored

	ctx        context.Context
	stored     storedReader
	text       io.Reader
	read       int64 // bytes of text so far
	transcoded bool
	release    func()
}

// Open starts at the beginning of the file that now stands at name. An empty
// encoding means UTF-8.
func Open(ctx context.Context, bucket checkpoint.Bucket, name, encoding string) (*Stream, error) {
	object, err := bucket.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	return open(ctx, bucket, object, File{Version: object.Version, Encoding: encoding}, 0)
}

// Reopen starts at an offset in the text of a file that was opened before.
func Reopen(ctx context.Context, bucket checkpoint.Bucket, name string, file File, offset int64) (*Stream, error) {
	object, err := StatVersion(ctx, bucket, name, file.Version)
	if err != nil {
		return nil, err
	}
	return open(ctx, bucket, object, file, offset)
}

// StatVersion describes a file, unless it is no longer at the given version.
func StatVersion(ctx context.Context, bucket checkpoint.Bucket, name, version string) (checkpoint.Object, error) {
	object, err := bucket.Stat(ctx, name)
	if err == nil && object.Version != version {
		err = replaced()
	}
	return object, err
}

func open(ctx context.Context, bucket checkpoint.Bucket, object checkpoint.Object, file File, offset int64) (*Stream, error) {
	var start int64
	if file.Plain {
		start = file.BOM + offset
	}
	body, err := bucket.Read(ctx, object, start)
	if errors.Is(err, checkpoint.ErrChanged) {
		return nil, replaced()
	} else if err != nil {
		return nil, err
	}
	s := &Stream{File: file, Size: object.Size, ctx: ctx, stored: storedReader{ReadCloser: body}}
	if file.Plain {
		s.text = &s.stored
		return s, nil
	}
	if err = s.unwrap(bufio.NewReaderSize(&s.stored, BufferSize(s.Size, bufferSize))); err != nil {
		err = s.explain(err)
	} else {
		_, err = io.CopyN(io.Discard, s, offset)
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			err = replaced()
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// BufferSize returns the size of a buffer for so many bytes, with room to find their end, up to a limit.
// To clear a large buffer costs more than to read a small file.
func BufferSize(size int64, limit int) int {
	return bytes.MinRead + int(min(max(size, 0), int64(limit-bytes.MinRead)))
}

// Read implements io.Reader.
func (s *Stream) Read(p []byte) (int, error) {
	// A small compressed file can hold a great deal of text.
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.text.Read(p)
	s.read += int64(n)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = s.explain(err)
	}
	return n, err
}

// explain tells a failing store, which is worth a retry, from a damaged file.
func (s *Stream) explain(err error) error {
	switch {
	case errors.Is(s.stored.err, checkpoint.ErrChanged):
		return replaced()
	case s.stored.err != nil:
		return s.stored.err
	case Refused(err):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return Refuse("the zstd file needs a window of more than %d MiB: compress it again without --long or --ultra", maxZstdWindow>>20)
	}
	return Refuse("the compressed file is damaged or cut short (%w): upload it again", err)
}

// Position returns how far into the stored file an offset in the text lies.
// It is an estimate unless the file is plain.
func (s *Stream) Position(offset int64) int64 {
	if s.File.Plain {
		return s.File.BOM + offset
	}
	return int64(float64(s.stored.read) * (float64(offset) / float64(max(s.read, 1))))
}

// Close releases the stream. Nothing was written, so nothing can be lost.
func (s *Stream) Close() {
	if s.release != nil {
		s.release()
	}
	s.stored.Close()
}

// A storedReader counts what the store delivers and remembers its failure.
type storedReader struct {
	io.ReadCloser
	read int64
	err  error
	eof  bool
}

func (r *storedReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.eof {
		return 0, io.EOF
	}
	n, err := r.ReadCloser.Read(p)
	r.read += int64(n)
	r.eof = err == io.EOF
	if !r.eof {
		r.err = err
	}
	return n, err
}

type refusal struct{ error }

// ErrRefused matches every error from Refuse.
var ErrRefused = errors.New("the file cannot be read as it is")

func (r refusal) Unwrap() error      { return r.error }
func (refusal) Is(target error) bool { return target == ErrRefused }

// Refuse formats an error that no retry can mend: the file or the options
// have to change.
func Refuse(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...)}
}

// Refused reports whether err came from Refuse.
func Refused(err error) bool { return errors.Is(err, ErrRefused) }

func replaced() error {
	return Refuse("this is not the file that the job began to read (%w): import it as a new job", checkpoint.ErrChanged)
}
