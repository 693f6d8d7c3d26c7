package gcs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"

	"cloud.google.com/go/storage"

	"github.com/baton/baton/checkpoint"
)

// Read implements [checkpoint.Bucket]. An object stored with Content-Encoding
// gzip is read as stored, since offsets mean nothing in a transcoded one.
func (b *Bucket) Read(ctx context.Context, obj checkpoint.Object, offset int64) (io.ReadCloser, error) {
	handle, err := b.pinned(obj)
	if err != nil {
		return nil, err
	}
	fail := func(err error) error {
		if lacksObject(err) {
			err = checkpoint.ErrChanged
		}
		return b.fail("read", obj.Name, err)
	}
	r, err := handle.NewRangeReader(ctx, offset, -1)
	if err == nil && r.Attrs.Decompressed {
		r.Close()
		r, err = handle.ReadCompressed(true).NewRangeReader(ctx, offset, -1)
	}
	switch {
	case statusOf(err) == http.StatusRequestedRangeNotSatisfiable:
		return http.NoBody, nil
	case err != nil && mentions(err, "accept-encoding"):
		return b.readCopy(ctx, obj, offset, fail)
	case err != nil:
		return nil, fail(err)
	}
	if r.Remain() == r.Attrs.Size { // the service may ignore the range of an encoded object
		return &reader{stream: r, skip: offset, fail: fail}, nil
	}
	return &reader{stream: r, fail: fail}, nil
}

// readCopy is for a client made WithJSONReads, which cannot ask for the stored bytes of an encoded object. It reads
// a copy that has no encoding. That is named after its source, so the next reader removes one that a crash has left.
func (b *Bucket) readCopy(ctx context.Context, obj checkpoint.Object, offset int64, fail func(error) error) (io.ReadCloser, error) {
	name := fmt.Sprintf("%sunencoded-%x", temporaryRoot, sha256.Sum256([]byte(obj.Version+" "+obj.Name)))
	_, err := b.copy(ctx, name, obj, standardClass, checkpoint.WriteOptions{IfVersion: checkpoint.Absent})
	if lacksObject(err) {
		return nil, fail(err)
	}
	// A copy that another reader has removed says nothing of the source, so its error must not match ErrChanged.
	failCopy := func(err error) error {
		if lacksObject(err) {
			err = errors.New("another reader has removed it")
		}
		return fmt.Errorf("read %s, whose gzip encoding a client made WithJSONReads cannot read without a copy: %w", b.url(obj.Name), b.fail("copy to", name, err))
	}
	if err != nil && statusOf(err) != http.StatusPreconditionFailed {
		return nil, failCopy(err)
	}
	remove := func() { b.discard(ctx, name) }
	r, err := b.handle.Object(b.prefix+name).NewRangeReader(ctx, offset, -1)
	if err == nil {
		return &reader{stream: r, fail: failCopy, closed: remove}, nil
	}
	remove()
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return http.NoBody, nil
	}
	return nil, failCopy(err)
}

type reader struct {
	stream *storage.Reader
	skip   int64
	fail   func(error) error
	closed func()
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.skip > 0 {
		var skipped int64
		skipped, err = io.CopyN(io.Discard, r.stream, r.skip)
		r.skip -= skipped
	}
	if err == nil {
		n, err = r.stream.Read(p)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.fail(err)
	}
	return n, err
}

func (r *reader) Close() error {
	if r.closed != nil {
		defer r.closed()
	}
	return r.stream.Close()
}
