package s3

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/baton/baton/checkpoint"
)

// The checksum is kept as metadata, because stores other than Amazon's keep none of their own for an
// object that was copied together from parts.
const (
	tagKey      = "baton-tag"
	checksumKey = "baton-checksum"
)

func metadata(opts checkpoint.WriteOptions) map[string]string {
	fields := map[string]string{}
	if opts.Tag != "" {
		fields[tagKey] = url.QueryEscape(opts.Tag)
	}
	if opts.Want != nil {
		fields[checksumKey] = fmt.Sprintf("%d-%08x", opts.Want.Size, opts.Want.CRC32C)
	}
	return fields
}

// A version is an ETag without its quotes.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
func etagOf(version string) *string { return aws.String(`"` + version + `"`) }

// Stat implements [checkpoint.Bucket].
func (b *Bucket) Stat(ctx context.Context, name string) (checkpoint.Object, error) {
	if err := b.checkName(name); err != nil {
		return checkpoint.Object{}, err
	}
	obj, err := b.stat(ctx, name)
	return obj, b.fail("stat", name, err)
}

// head asks for an object's headers. The answer to a HEAD has no body, so a missing key, a missing bucket and a
// gateway's 404 look alike, as do a wrong secret and a lack of permission. A GET tells which it is.
func (b *Bucket) head(ctx context.Context, name string) (*s3.HeadObjectOutput, error) {
	request := &s3.HeadObjectInput{Bucket: b.name, Key: b.key(name)}
	head, err := b.client.HeadObject(ctx, request)
	if status(err) == 0 || status(err) >= http.StatusInternalServerError {
		return head, err
	}
	got, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: request.Key, Range: aws.String("bytes=0-0")})
	if err == nil {
		got.Body.Close()
	} else if status(err) != http.StatusRequestedRangeNotSatisfiable { // as for an empty object
		return nil, err
	}
	return b.client.HeadObject(ctx, request) // it is there by now
}

func (b *Bucket) stat(ctx context.Context, name string) (checkpoint.Object, error) {
	head, err := b.head(ctx, name)
	if err != nil {
		return checkpoint.Object{}, err
	}
	obj := checkpoint.Object{Name: name, Version: versionOf(head.ETag), Size: aws.ToInt64(head.ContentLength), Modified: aws.ToTime(head.LastModified)}
	obj.Tag, _ = url.QueryUnescape(head.Metadata[tagKey]) // empty if it is not ours
	var sum checkpoint.Checksum
	if _, err := fmt.Sscanf(head.Metadata[checksumKey], "%d-%x", &sum.Size, &sum.CRC32C); err == nil && sum.Size == obj.Size {
		obj.CRC32C = sum.CRC32C
	}
	return obj, nil
}

// statVersion describes an object, unless it is no longer at the given version.
func (b *Bucket) statVersion(ctx context.Context, name, version string) (checkpoint.Object, error) {
	obj, err := b.stat(ctx, name)
	if err == nil && obj.Version != version {
		err = checkpoint.ErrChanged
	}
	return obj, changed(err)
}

// List implements [checkpoint.Bucket]. The objects have no Tag and no CRC32C.
func (b *Bucket) List(ctx context.Context, prefix string) iter.Seq2[checkpoint.Object, error] {
	return func(yield func(checkpoint.Object, error) bool) {
		pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: b.key(prefix)})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(checkpoint.Object{}, b.fail("list", prefix, err))
				return
			}
			for _, listed := range page.Contents {
				isFolder := strings.HasSuffix(aws.ToString(listed.Key), "/") // as the console makes them
				if !isFolder && !yield(b.describe(listed), nil) {
					return
				}
			}
		}
	}
}

func (b *Bucket) describe(listed types.Object) checkpoint.Object {
	return checkpoint.Object{Name: b.nameOf(listed.Key), Version: versionOf(listed.ETag), Size: aws.ToInt64(listed.Size), Modified: aws.ToTime(listed.LastModified)}
}

// Delete implements [checkpoint.Bucket]. A bucket with versioning keeps the object as an old version.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	if err := b.checkName(name); err != nil {
		return err
	}
	return b.fail("delete", name, b.remove(ctx, b.key(name), nil))
}

func (b *Bucket) remove(ctx context.Context, key, versionID *string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: key, VersionId: versionID})
	if missing(err) || code(err) == "NoSuchVersion" {
		return nil
	}
	return err
}
