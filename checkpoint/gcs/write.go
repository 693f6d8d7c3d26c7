package gcs

import (
	"context"
	"io"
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
func setAttrs(attrs *storage.ObjectAttrs, class string, opts checkpoint.WriteOptions) bool {
	attrs.ContentType, attrs.StorageClass = "application/octet-stream", class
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
	w.SendCRC32C = setAttrs(&w.ObjectAttrs, classOf(name, opts), opts)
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
