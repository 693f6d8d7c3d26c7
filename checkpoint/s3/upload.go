package s3

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/baton/baton/checkpoint"
)

// S3's limits on a multipart upload.
const (
	minPart  = 5 << 20 // but for the last
	maxParts = 10_000
)

var errTooManyParts = fmt.Errorf("%w: the object needs more than %d parts: write a smaller file", checkpoint.ErrRefused, maxParts)

// tidyTimeout bounds the removal of an upload, which goes on after its context has ended.
const tidyTimeout = 5 * time.Second

// An upload is a multipart upload in progress.
type upload struct {
	bucket *Bucket
	name   string
	id     *string // nil until the store has answered
}

// inParts stores at name the parts that fill uploads. The upload is on record for as long as it exists.
func (b *Bucket) inParts(ctx context.Context, name string, opts checkpoint.WriteOptions,
	fill func(*upload) (parts []types.CompletedPart, size int64, err error),
) (obj checkpoint.Object, err error) {
	u, record := &upload{bucket: b, name: name}, b.newRecord(ctx, opts.Scratch)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		defer cancel()
		if err == nil || u.abandon(ctx, record) == nil {
			_ = b.purge(ctx, record) // a record that stays is cleared with its prefix
		}
	}()
	if err := u.begin(ctx, record, opts); err != nil {
		return obj, err
	}
	parts, size, err := fill(u)
	if err != nil {
		return obj, err
	}
	ifMatch, ifNoneMatch, err := b.conditions(ctx, name, opts)
	if err != nil {
		return obj, err
	}
	stored, err := b.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: b.name, Key: b.key(name), UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		IfMatch: ifMatch, IfNoneMatch: ifNoneMatch,
	}, once)
	if err != nil {
		return obj, changed(err)
	}
	return written(name, stored.ETag, size, opts), nil
}

func (u *upload) begin(ctx context.Context, record string, opts checkpoint.WriteOptions) error {
	b := u.bucket
	if err := u.save(ctx, record); err != nil {
		return err
	}
	begun, err := b.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: b.name, Key: b.key(u.name), ContentType: contentType, Metadata: metadata(opts),
	}, once)
	if err != nil {
		return err
	}
	u.id = begun.UploadId
	return u.save(ctx, record)
}

// send uploads the part at an index, counted from 0.
func (u *upload) send(ctx context.Context, index int, content chunk) (types.CompletedPart, error) {
	b, part := u.bucket, types.CompletedPart{PartNumber: aws.Int32(int32(index + 1))}
	if index >= maxParts {
		return part, errTooManyParts
	}
	sent, err := b.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: b.name, Key: b.key(u.name), UploadId: u.id, PartNumber: part.PartNumber,
		Body: bytes.NewReader(content.data), ContentMD5: content.digest(),
	})
	if err != nil {
		return part, err
	}
	part.ETag = sent.ETag
	return part, nil
}

// copy has the store fill the part at an index.
func (u *upload) copy(ctx context.Context, index int, from span) (types.CompletedPart, error) {
	b, part := u.bucket, types.CompletedPart{PartNumber: aws.Int32(int32(index + 1))}
	// Stores differ on whether a plus is a space, so neither is left as it is.
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*b.name + "/" + b.prefix + from.of.Name))
	copied, err := b.client.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
		Bucket: b.name, Key: b.key(u.name), UploadId: u.id, PartNumber: part.PartNumber,
		CopySource: &source, CopySourceIfMatch: etagOf(from.of.Version), CopySourceRange: from.byteRange(),
	})
	if err != nil {
		return part, changed(err)
	}
	if copied.CopyPartResult == nil {
		return part, fmt.Errorf("the store did not confirm part %d", index+1)
	}
	part.ETag = copied.CopyPartResult.ETag
	return part, nil
}

// abandon removes an upload that has failed, even if the store's answer with its ID never came.
func (u *upload) abandon(ctx context.Context, record string) error {
	if u.id == nil {
		return u.bucket.abortRecorded(ctx, record)
	}
	return u.abort(ctx)
}

func (u *upload) abort(ctx context.Context) error {
	b := u.bucket
	_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: b.name, Key: b.key(u.name), UploadId: u.id})
	if code(err) == "NoSuchUpload" {
		return nil
	}
	return err
}
