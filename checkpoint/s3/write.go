package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/baton/baton/checkpoint"
)

// bufferSize is how much of a Write is held in memory. More goes in parts of this size.
const bufferSize = 16 << 20

var contentType = aws.String("application/octet-stream")

// once turns off the SDK's retries. If only its reply was lost, a second attempt would fail its
// condition on our own write, or begin a second upload.
func once(o *s3.Options) { o.Retryer = aws.NopRetryer{} }

// Write implements [checkpoint.Bucket]. Without opts.Want, it stores up to 156 GiB.
func (b *Bucket) Write(ctx context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	if err := b.checkName(name); err != nil {
		return checkpoint.Object{}, err
	}
	obj, err := b.write(ctx, name, r, opts)
	return obj, b.fail("write", name, err)
}

func (b *Bucket) write(ctx context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	content := newChunks(r, opts.Want)
	if err := content.next(); err != nil {
		return checkpoint.Object{}, err
	}
	if content.ended {
		opts.Want = &content.sum
		// A put of the bytes that it replaces would keep their ETag, and so let a stale writer's
		// condition pass. The ETag of an upload in parts is another.
		if opts.IfVersion != hex.EncodeToString(content.md5[:]) {
			return b.put(ctx, name, content.chunk, opts)
		}
	}
	return b.inParts(ctx, name, opts, func(u *upload) (parts []types.CompletedPart, size int64, err error) {
		for err == nil && (len(content.data) > 0 || parts == nil) {
			var part types.CompletedPart
			part, err = u.send(ctx, len(parts), content.chunk)
			parts = append(parts, part)
			if err == nil {
				err = content.next()
			}
		}
		return parts, content.sum.Size, err
	})
}

func (b *Bucket) put(ctx context.Context, name string, content chunk, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	ifMatch, ifNoneMatch, err := b.conditions(ctx, name, opts)
	if err != nil {
		return checkpoint.Object{}, err
	}
	stored, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: b.name, Key: b.key(name), Body: bytes.NewReader(content.data), ContentMD5: content.digest(),
		ContentType: contentType, Metadata: metadata(opts), IfMatch: ifMatch, IfNoneMatch: ifNoneMatch,
	}, once)
	if err != nil {
		return checkpoint.Object{}, changed(err)
	}
	return written(name, stored.ETag, int64(len(content.data)), opts), nil
}

// conditions returns the headers for opts.IfVersion. It looks first, because MinIO lets If-Match pass where no object stands.
func (b *Bucket) conditions(ctx context.Context, name string, opts checkpoint.WriteOptions) (ifMatch, ifNoneMatch *string, err error) {
	switch opts.IfVersion {
	case "":
		return nil, nil, nil
	case checkpoint.Absent:
		return nil, aws.String("*"), nil
	}
	_, err = b.statVersion(ctx, name, opts.IfVersion)
	return etagOf(opts.IfVersion), nil, err
}

func written(name string, etag *string, size int64, opts checkpoint.WriteOptions) checkpoint.Object {
	obj := checkpoint.Object{Name: name, Version: versionOf(etag), Size: size, Tag: opts.Tag, Modified: time.Now()}
	if opts.Want != nil {
		obj.CRC32C = opts.Want.CRC32C
	}
	return obj
}

// A chunk is the body of one request.
type chunk struct {
	data []byte
	md5  [md5.Size]byte
}

func newChunk(data []byte) chunk { return chunk{data, md5.Sum(data)} }

func (c chunk) digest() *string { return aws.String(base64.StdEncoding.EncodeToString(c.md5[:])) }

// chunks cuts a stream into chunks of one size, and checks it when it ends.
type chunks struct {
	chunk // the current one
	sum   checkpoint.Checksum
	ended bool

	from   io.Reader
	want   *checkpoint.Checksum
	size   int64
	buffer bytes.Buffer
}

func newChunks(r io.Reader, want *checkpoint.Checksum) *chunks {
	c := &chunks{from: r, want: want, size: bufferSize}
	if want != nil {
		c.size = max(bufferSize, want.Size/maxParts+1)
		c.buffer.Grow(int(min(max(want.Size, 0), bufferSize)) + bytes.MinRead)
	}
	return c
}

// next reads a chunk, which is empty after the last.
func (c *chunks) next() error {
	c.buffer.Reset()
	if !c.ended {
		n, err := c.buffer.ReadFrom(io.LimitReader(c.from, c.size))
		if err != nil {
			return err
		}
		c.ended = n < c.size
	}
	c.chunk = newChunk(c.buffer.Bytes())
	_, _ = c.sum.Write(c.data)
	if c.ended && c.want != nil && c.sum != *c.want {
		return checkpoint.ErrChecksum
	}
	return nil
}
