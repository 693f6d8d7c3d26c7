package gcs

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/crc"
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
		sum.CRC32C = crc.Join(sum.CRC32C, source.CRC32C, source.Size)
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
