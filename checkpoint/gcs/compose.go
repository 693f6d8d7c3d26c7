package gcs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"cloud.google.com/go/storage"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/crc"
)

// Compose implements [checkpoint.Bucket]. The sources may be of any storage classes.
func (b *Bucket) Compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	if len(sources) == 0 || len(sources) > checkpoint.MaxCompose {
		return checkpoint.Object{}, fmt.Errorf("compose %s: %w: %d sources, want 1 to %d", b.url(name), fs.ErrInvalid, len(sources), checkpoint.MaxCompose)
	}
	var sum checkpoint.Checksum
	for _, source := range sources {
		sum.Size += source.Size
		sum.CRC32C = crc.Join(sum.CRC32C, source.CRC32C, source.Size)
	}
	// The service checks the CRC too, but not the size, and answers a bare 400.
	if opts.Want != nil && sum != *opts.Want {
		return checkpoint.Object{}, b.fail("compose", name, checkpoint.ErrChecksum)
	}
	// The service refuses unless the sources and the result are of one class. To ask for the bucket's
	// class beforehand would need a permission that nothing else does.
	obj, err := b.compose(ctx, name, sources, classOf(name, opts), opts)
	if statusOf(err) == http.StatusBadRequest {
		obj, err = b.composeAcrossClasses(ctx, name, sources, opts)
	}
	if lacksObject(err) {
		err = checkpoint.ErrChanged
	}
	if err != nil {
		return checkpoint.Object{}, b.fail("compose", name, err)
	}
	return obj, nil
}

// composeAcrossClasses joins the sources in the standard class, and copies the result to its name.
func (b *Bucket) composeAcrossClasses(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	var staged []string
	defer func() { b.discard(ctx, staged...) }()
	stage := func() string {
		name := cmp.Or(opts.Scratch, temporaryRoot) + "staged-" + rand.Text()
		staged = append(staged, name)
		return name
	}
	sources = slices.Clone(sources)
	for i, source := range sources {
		class, err := b.storedClass(ctx, source)
		if err == nil && class != standardClass { // as are the segments of the first release
			sources[i], err = b.copy(ctx, stage(), source, standardClass, checkpoint.WriteOptions{})
		}
		if err != nil {
			return checkpoint.Object{}, err
		}
	}
	if isTemporary(name, opts) {
		return b.compose(ctx, name, sources, standardClass, opts)
	}
	whole, err := b.compose(ctx, stage(), sources, standardClass, checkpoint.WriteOptions{Want: opts.Want})
	if err != nil {
		return checkpoint.Object{}, err
	}
	return b.copy(ctx, name, whole, defaultClass, opts)
}

func (b *Bucket) storedClass(ctx context.Context, obj checkpoint.Object) (string, error) {
	handle, err := b.pinned(obj)
	if err != nil {
		return "", err
	}
	attrs, err := handle.Attrs(ctx)
	if err != nil {
		return "", err
	}
	return attrs.StorageClass, nil
}

// compose is one request. Like copy, it returns the service's error as it is.
func (b *Bucket) compose(ctx context.Context, name string, sources []checkpoint.Object, class string, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	target, err := b.target(name, opts)
	if err != nil {
		return checkpoint.Object{}, err
	}
	handles := make([]*storage.ObjectHandle, len(sources))
	for i, source := range sources {
		if handles[i], err = b.pinned(source); err != nil {
			return checkpoint.Object{}, err
		}
	}
	composer := target.ComposerFrom(handles...)
	composer.SendCRC32C = setAttrs(&composer.ObjectAttrs, class, opts)
	attrs, err := composer.Run(ctx)
	if err != nil {
		return checkpoint.Object{}, err
	}
	return b.describe(attrs), nil
}

// copy has the service store the bytes of source at name. A temporary copy has no Content-Encoding.
func (b *Bucket) copy(ctx context.Context, name string, source checkpoint.Object, class string, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	target, err := b.target(name, opts)
	if err != nil {
		return checkpoint.Object{}, err
	}
	handle, err := b.pinned(source)
	if err != nil {
		return checkpoint.Object{}, err
	}
	copier := target.CopierFrom(handle)
	setAttrs(&copier.ObjectAttrs, class, opts)
	if isTemporary(name, opts) {
		copier.ContentEncoding = "identity" // an empty one would leave the source's
	}
	attrs, err := copier.Run(ctx)
	if err != nil {
		return checkpoint.Object{}, err
	}
	return b.describe(attrs), nil
}
