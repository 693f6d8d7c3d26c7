package gcs

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"

	"github.com/baton/baton/checkpoint"
)

// target returns the handle to write through, under the condition in opts.
func (b *Bucket) target(name string, opts checkpoint.WriteOptions) (*storage.ObjectHandle, error) {
	handle, err := b.object(name)
	if err != nil {
		return nil, err
	}
	// Never retry: if only the reply was lost, the second attempt would fail its condition on our own
	// write.
	handle = handle.Retryer(storage.WithPolicy(storage.RetryNever))
	switch opts.IfVersion {
	case "":
		return handle, nil
	case checkpoint.Absent:
		return handle.If(storage.Conditions{DoesNotExist: true}), nil
	}
	generation, err := strconv.ParseInt(opts.IfVersion, 10, 64)
	if err != nil {
		return nil, b.fail("write", name, checkpoint.ErrChanged)
	}
	return handle.If(storage.Conditions{GenerationMatch: generation}), nil
}

// setAttrs reports whether attrs holds a checksum to send.
func setAttrs(attrs *storage.ObjectAttrs, opts checkpoint.WriteOptions) bool {
	attrs.ContentType = "application/octet-stream"
	if opts.Tag != "" {
		attrs.Metadata = map[string]string{tagKey: opts.Tag}
	}
	if opts.Want != nil {
		attrs.CRC32C = opts.Want.CRC32C
	}
	return opts.Want != nil
}

// Write implements [checkpoint.Bucket].
func (b *Bucket) Write(ctx context.Context, name string, r io.Reader, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	handle, err := b.target(name, opts)
	if err != nil {
		return checkpoint.Object{}, err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	w := handle.NewWriter(ctx)
	w.SendCRC32C = setAttrs(&w.ObjectAttrs, opts)
	if w.SendCRC32C {
		// Stream in one request, without the client's 16 MiB buffer. An aborted
		// stream can look complete, so this is safe only under a checksum.
		w.ChunkSize = 0
	}

	var sum checkpoint.Checksum
	_, err = io.Copy(io.MultiWriter(w, &sum), r)
	if err == nil && opts.Want != nil && sum != *opts.Want {
		err = checkpoint.ErrChecksum
	}
	if err != nil {
		return checkpoint.Object{}, b.fail("write", name, err)
	}
	if err := w.Close(); err != nil {
		return checkpoint.Object{}, b.fail("write", name, err)
	}
	return b.describe(w.Attrs()), nil
}

// Compose implements [checkpoint.Bucket].
func (b *Bucket) Compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	if len(sources) == 0 || len(sources) > checkpoint.MaxCompose {
		return checkpoint.Object{}, fmt.Errorf("compose %s: %w: %d sources, want 1 to %d", b.url(name), fs.ErrInvalid, len(sources), checkpoint.MaxCompose)
	}
	handle, err := b.target(name, opts)
	if err != nil {
		return checkpoint.Object{}, err
	}
	var sum checkpoint.Checksum
	handles := make([]*storage.ObjectHandle, len(sources))
	for i, source := range sources {
		if handles[i], err = b.pinned(source); err != nil {
			return checkpoint.Object{}, err
		}
		sum.Size += source.Size
		sum.CRC32C = shift(sum.CRC32C, source.Size) ^ source.CRC32C
	}
	// The service checks the CRC too, but not the size, and answers a bare 400.
	if opts.Want != nil && sum != *opts.Want {
		return checkpoint.Object{}, b.fail("compose", name, checkpoint.ErrChecksum)
	}
	composer := handle.ComposerFrom(handles...)
	composer.SendCRC32C = setAttrs(&composer.ObjectAttrs, opts)
	attrs, err := composer.Run(ctx)
	if status(err) == http.StatusNotFound {
		err = checkpoint.ErrChanged
	}
	if err != nil {
		return checkpoint.Object{}, b.fail("compose", name, err)
	}
	return b.describe(attrs), nil
}

// shift multiplies crc by x^(8n), which gives its share in the CRC of the same
// data followed by n more bytes. The top bit is the coefficient of x^0.
func shift(crc uint32, n int64) uint32 {
	for power := uint32(1) << (31 - 8); n > 0; n >>= 1 {
		if n&1 != 0 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	return crc
}

// multiply returns a·b modulo the Castagnoli polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.Castagnoli*(b&1)
	}
	return product
}
