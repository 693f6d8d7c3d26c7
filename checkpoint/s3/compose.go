package s3

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/crc"
)

// concurrentParts bounds the parts that one Compose copies, or holds in memory, at once.
const concurrentParts = 8

// Compose implements [checkpoint.Bucket], and takes as many sources as fit in S3's 10,000 parts.
func (b *Bucket) Compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	if err := b.checkName(name); err != nil {
		return checkpoint.Object{}, err
	}
	obj, err := b.compose(ctx, name, sources, opts)
	return obj, b.fail("compose", name, err)
}

func (b *Bucket) compose(ctx context.Context, name string, sources []checkpoint.Object, opts checkpoint.WriteOptions) (obj checkpoint.Object, err error) {
	if len(sources) == 0 {
		return obj, fmt.Errorf("%w: there are no sources", fs.ErrInvalid)
	}
	sources, sum, err := b.addUp(ctx, sources)
	if err != nil {
		return obj, err
	}
	if opts.Want != nil && sum != *opts.Want {
		return obj, checkpoint.ErrChecksum
	}
	opts.Want = &sum

	parts := plan(sources)
	switch {
	case len(parts) > maxParts:
		return obj, errTooManyParts
	case len(parts) == 0 || len(parts) == 1 && len(parts[0]) > 1:
		return b.passThrough(ctx, name, parts, opts)
	}
	obj, err = b.inParts(ctx, name, opts, func(u *upload) ([]types.CompletedPart, int64, error) {
		done := make([]types.CompletedPart, len(parts))
		err := inParallel(ctx, len(parts), concurrentParts, func(ctx context.Context, i int) (err error) {
			done[i], err = u.fill(ctx, i, parts[i])
			return err
		})
		return done, sum.Size, err
	})
	if code(err) == "InvalidPart" || code(err) == "NotImplemented" { // R2 wants parts of one size
		return b.passThrough(ctx, name, parts, opts)
	}
	return obj, err
}

// addUp checks that each source stands, and returns them with their checksums, and the checksum of all.
// A source that was stored without one is read.
func (b *Bucket) addUp(ctx context.Context, sources []checkpoint.Object) (found []checkpoint.Object, sum checkpoint.Checksum, err error) {
	found = make([]checkpoint.Object, len(sources))
	err = inParallel(ctx, len(sources), concurrentRequests, func(ctx context.Context, i int) error {
		if err := b.checkName(sources[i].Name); err != nil {
			return err
		}
		obj, err := b.statVersion(ctx, sources[i].Name, sources[i].Version)
		if err == nil && obj.CRC32C == 0 {
			var own checkpoint.Checksum
			err = b.download(ctx, &own, span{obj, 0, obj.Size})
			obj.CRC32C = own.CRC32C
		}
		found[i] = obj
		return err
	})
	for _, obj := range found {
		sum = checkpoint.Checksum{Size: sum.Size + obj.Size, CRC32C: crc.Join(sum.CRC32C, obj.CRC32C, obj.Size)}
	}
	return found, sum, err
}

func (u *upload) fill(ctx context.Context, index int, p part) (types.CompletedPart, error) {
	if len(p) == 1 {
		return u.copy(ctx, index, p[0])
	}
	data, err := u.bucket.gather(ctx, p)
	if err != nil {
		return types.CompletedPart{}, err
	}
	return u.send(ctx, index, newChunk(data))
}

// passThrough downloads the parts, and writes them as a stream.
func (b *Bucket) passThrough(ctx context.Context, name string, parts []part, opts checkpoint.WriteOptions) (checkpoint.Object, error) {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	var downloading errgroup.Group
	downloading.Go(func() error { return w.CloseWithError(b.downloadParts(ctx, w, parts)) })
	obj, err := b.write(ctx, name, r, opts)
	cancel()
	r.Close()
	_ = downloading.Wait() // write has met its error
	return obj, err
}

func (b *Bucket) downloadParts(ctx context.Context, w io.Writer, parts []part) error {
	for _, p := range parts {
		var data []byte
		var err error
		if len(p) == 1 {
			err = b.download(ctx, w, p[0])
		} else {
			data, err = b.gather(ctx, p)
		}
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gather downloads the spans of a part side by side.
func (b *Bucket) gather(ctx context.Context, p part) ([]byte, error) {
	data := make([]byte, p.size())
	err := inParallel(ctx, len(p), concurrentRequests, func(ctx context.Context, i int) error {
		start := p[:i].size()
		return b.download(ctx, bytes.NewBuffer(data[start:start]), p[i]) // which fills data in place
	})
	return data, err
}

// download copies a span to w. If that is a whole object with a checksum, it checks it.
func (b *Bucket) download(ctx context.Context, w io.Writer, s span) error {
	r := &reader{ctx: ctx, bucket: b, rest: s}
	defer r.Close()
	var sum checkpoint.Checksum
	_, err := io.Copy(io.MultiWriter(w, &sum), r)
	if err == nil && s.size == s.of.Size && s.of.CRC32C != 0 && sum.CRC32C != s.of.CRC32C {
		return fmt.Errorf("%s: %w", s.of.Name, checkpoint.ErrChecksum)
	}
	return err
}

// inParallel calls do for each index below n, until one fails.
func inParallel(ctx context.Context, n, limit int, do func(context.Context, int) error) error {
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(limit)
	for i := range n {
		calls.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return calls.Wait()
}
