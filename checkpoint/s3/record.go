package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// An unfinished upload is billed, but is in no listing of objects. It may lie at a file's final name, and
// MinIO lists uploads by exact name only. So each has a record: a small object under the writer's Scratch,
// written before the upload begins, and again once its ID is known.
type record struct {
	Name string  `json:"name"`
	ID   *string `json:"id,omitempty"`
}

const (
	recordPrefix = "upload-"

	// sharedScratch has the records of writes that name no Scratch. Nobody clears it, so each
	// such write removes those that are older than abandonedAfter.
	sharedScratch  = ".baton/uploads/"
	abandonedAfter = 24 * time.Hour
)

// newRecord returns a name for the record of an upload.
func (b *Bucket) newRecord(ctx context.Context, scratch string) string {
	if scratch == "" {
		scratch = sharedScratch
		for old, err := range b.List(ctx, scratch+recordPrefix) {
			if err == nil && time.Since(old.Modified) > abandonedAfter && b.abortRecorded(ctx, old.Name) == nil {
				_ = b.purge(ctx, old.Name) // the next write tries again
			}
		}
	}
	return scratch + recordPrefix + rand.Text()
}

func (u *upload) save(ctx context.Context, name string) error {
	encoded, _ := json.Marshal(record{u.name, u.id}) // only text
	b := u.bucket
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: b.name, Key: b.key(name), Body: bytes.NewReader(encoded), ContentMD5: newChunk(encoded).digest()})
	return err
}

// abortRecorded removes the upload that the record at name describes.
func (b *Bucket) abortRecorded(ctx context.Context, name string) error {
	stored, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: b.key(name)})
	if missing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer stored.Body.Close()
	encoded, err := io.ReadAll(io.LimitReader(stored.Body, 16*maxKey))
	if err != nil {
		return err
	}
	var r record
	switch {
	case json.Unmarshal(encoded, &r) != nil || b.checkName(r.Name) != nil:
		return nil // it is no record
	case r.ID != nil:
		return (&upload{b, r.Name, r.ID}).abort(ctx)
	}
	return b.abortUnused(ctx, r.Name, aws.ToTime(stored.LastModified))
}

// abortUnused finds the upload of a writer that never recorded its ID: it began after its record was
// written, and has no parts. Others at the name may be someone else's.
func (b *Bucket) abortUnused(ctx context.Context, name string, recorded time.Time) error {
	const rounding = time.Second
	found, err := b.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: b.name, Prefix: b.key(name)})
	if err != nil {
		return err
	}
	for _, listed := range found.Uploads {
		if b.nameOf(listed.Key) != name || aws.ToTime(listed.Initiated).Before(recorded.Add(-rounding)) {
			continue
		}
		used, err := b.client.ListParts(ctx, &s3.ListPartsInput{Bucket: b.name, Key: listed.Key, UploadId: listed.UploadId, MaxParts: aws.Int32(1)})
		if err == nil && len(used.Parts) == 0 {
			err = (&upload{b, name, listed.UploadId}).abort(ctx)
		}
		if err != nil && code(err) != "NoSuchUpload" {
			return err
		}
	}
	return nil
}
