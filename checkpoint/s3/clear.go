package s3

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// concurrentRequests bounds the small requests that one call has in flight. The SDK keeps ten idle connections.
const concurrentRequests = 10

// nullVersion is the ID of an object that was written without versioning.
const nullVersion = "null"

// Clear implements [checkpoint.Clearer].
func (b *Bucket) Clear(ctx context.Context, prefix string) error {
	if folder, ok := strings.CutSuffix(prefix, "/"); !ok || b.checkName(folder) != nil {
		return b.fail("clear", prefix, fmt.Errorf("%w: give a folder, with a slash at its end", fs.ErrInvalid))
	}
	for record, err := range b.List(ctx, prefix+recordPrefix) {
		if err != nil {
			return err
		}
		if err := b.abortRecorded(ctx, record.Name); err != nil {
			return b.fail("abort the upload in", record.Name, err)
		}
	}
	return b.fail("clear", prefix, b.purge(ctx, prefix))
}

// purge deletes every version of the objects whose names begin with prefix.
func (b *Bucket) purge(ctx context.Context, prefix string) error {
	for {
		// Each page is deleted, so the next is again the first.
		page, err := b.client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: b.name, Prefix: b.key(prefix)})
		if denied(err) || code(err) == "NotImplemented" {
			return b.purgeUnversioned(ctx, prefix, err)
		}
		if err != nil {
			return err
		}
		var deletes errgroup.Group
		deletes.SetLimit(concurrentRequests)
		for _, version := range page.Versions {
			deletes.Go(func() error { return b.removeVersion(ctx, version.Key, version.VersionId) })
		}
		for _, marker := range page.DeleteMarkers {
			deletes.Go(func() error { return b.remove(ctx, marker.Key, marker.VersionId) })
		}
		if err := deletes.Wait(); err != nil || !aws.ToBool(page.IsTruncated) {
			return err
		}
	}
}

// removeVersion needs no permission to delete versions in a bucket that has none.
func (b *Bucket) removeVersion(ctx context.Context, key, id *string) error {
	err := b.remove(ctx, key, id)
	if denied(err) && aws.ToString(id) == nullVersion {
		return b.remove(ctx, key, nil)
	}
	return err
}

// purgeUnversioned is for a store that would not list versions, for the given reason. If it has them all
// the same, nothing is deleted: that would only hide the objects from the next attempt.
func (b *Bucket) purgeUnversioned(ctx context.Context, prefix string, reason error) error {
	var deletes errgroup.Group
	deletes.SetLimit(concurrentRequests)
	for obj, err := range b.List(ctx, prefix) {
		deletes.Go(func() error {
			if err != nil {
				return err
			}
			head, err := b.head(ctx, obj.Name)
			if err == nil && denied(reason) && head.VersionId != nil && *head.VersionId != nullVersion {
				return fmt.Errorf("the bucket keeps versions: allow s3:ListBucketVersions and s3:DeleteObjectVersion: %w", reason)
			}
			if err != nil && !missing(err) {
				return err
			}
			return b.remove(ctx, b.key(obj.Name), nil)
		})
	}
	return deletes.Wait()
}
