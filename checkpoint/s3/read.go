package s3

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
)

// Read implements [checkpoint.Bucket]. An object stored with Content-Encoding gzip is read as stored.
func (b *Bucket) Read(ctx context.Context, obj checkpoint.Object, offset int64) (io.ReadCloser, error) {
	if err := b.checkName(obj.Name); err != nil {
		return nil, err
	}
	if offset < 0 {
		return nil, b.fail("read", obj.Name, fmt.Errorf("%w: the offset is negative", fs.ErrInvalid))
	}
	if offset >= obj.Size {
		return http.NoBody, nil
	}
	r := &reader{ctx: ctx, bucket: b, rest: span{obj, offset, obj.Size - offset}}
	if err := r.connect(); err != nil {
		return nil, b.fail("read", obj.Name, err)
	}
	return r, nil
}

// A span is a range of one version of an object.
type span struct {
	of           checkpoint.Object
	offset, size int64
}

func (s span) cut(size int64) (first, rest span) {
	return span{s.of, s.offset, size}, span{s.of, s.offset + size, s.size - size}
}

// byteRange returns the value of a range header, which is nil for the whole object.
func (s span) byteRange() *string {
	if s.size == s.of.Size {
		return nil
	}
	return aws.String(fmt.Sprintf("bytes=%d-%d", s.offset, s.offset+s.size-1))
}

// A reader downloads a span. S3 closes a connection that is read slowly, as by a long import, so the
// reader connects again for as long as each connection brings something.
type reader struct {
	ctx    context.Context
	bucket *Bucket
	rest   span

	body      io.ReadCloser // nil between connections
	delivered bool          // by this body
}

func (r *reader) connect() error {
	b, obj := r.bucket, r.rest.of
	got, err := b.client.GetObject(r.ctx, &s3.GetObjectInput{Bucket: b.name, Key: b.key(obj.Name), IfMatch: etagOf(obj.Version), Range: r.rest.byteRange()})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		return checkpoint.ErrChanged // a shorter object stands there
	}
	if err != nil {
		return changed(err)
	}
	if got.ContentLength == nil || *got.ContentLength != r.rest.size {
		got.Body.Close()
		return fmt.Errorf("%w: it does not send the bytes as they are stored: upload the file with no Content-Encoding", checkpoint.ErrRefused)
	}
	r.body, r.delivered = got.Body, false
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = r.bucket.fail("read", r.rest.of.Name, err)
	}
	return n, err
}

func (r *reader) read(p []byte) (int, error) {
	for r.rest.size > 0 {
		if r.body == nil {
			if err := r.connect(); err != nil {
				return 0, err
			}
		}
		n, err := r.body.Read(p)
		_, r.rest = r.rest.cut(int64(n))
		r.delivered = r.delivered || n > 0
		if n > 0 || err == nil {
			return n, nil // an error comes again
		}
		if !r.delivered || r.ctx.Err() != nil {
			return 0, err
		}
		r.Close()
	}
	return 0, io.EOF
}

func (r *reader) Close() error {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
	return nil
}
