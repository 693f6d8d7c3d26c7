// Package gcs keeps a [checkpoint.Bucket] in Google Cloud Storage.
//
// Importing it lets [checkpoint.Open] take gs://bucket/prefix URLs, with
// Application Default Credentials, or with the emulator that
// STORAGE_EMULATOR_HOST names. [New] takes a client of your own, which may read by
// XML, JSON or gRPC.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/internal/cloud"
)

func init() { cloud.Register("gs", defaultClient, New) }

// clients holds the client that the buckets opened by URL share: one for the
// service, or one for each emulator.
var (
	clientsMu sync.Mutex
	clients   = map[string]*storage.Client{}
)

func defaultClient(ctx context.Context) (_ *storage.Client, err error) {
	clientsMu.Lock()
	defer clientsMu.Unlock()
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if clients[emulator] == nil {
		var opts []option.ClientOption
		if emulator != "" {
			opts = append(opts, storage.WithJSONReads()) // emulators serve XML reads under one host name only
		}
		// The client refreshes its tokens under this context for good.
		clients[emulator], err = storage.NewClient(context.WithoutCancel(ctx), opts...)
	}
	return clients[emulator], err
}

// A Bucket is a prefix in a Cloud Storage bucket. A version is a generation.
type Bucket struct {
	handle *storage.BucketHandle
	prefix string // empty, or ending in a slash
}

var (
	_ checkpoint.Bucket  = (*Bucket)(nil)
	_ checkpoint.Clearer = (*Bucket)(nil)
)

// New returns the bucket at url, gs://bucket or gs://bucket/prefix. The caller
// closes the client when the bucket is no longer in use.
func New(client *storage.Client, url string) (*Bucket, error) {
	path, ok := strings.CutPrefix(url, "gs://")
	path = strings.TrimSuffix(path, "/")
	if !ok || !fs.ValidPath(path) || path == "." {
		return nil, fmt.Errorf("open store %s: want gs://bucket or gs://bucket/prefix", url)
	}
	name, prefix, _ := strings.Cut(path+"/", "/")
	// Left alone, the client retries until its context ends.
	handle := client.Bucket(name).Retryer(storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(4))
	return &Bucket{handle, prefix}, nil
}

// URL implements [checkpoint.Bucket].
func (b *Bucket) URL() string { return strings.TrimSuffix(b.url(""), "/") }

func (b *Bucket) url(name string) string {
	return "gs://" + b.handle.BucketName() + "/" + b.prefix + name
}

func (b *Bucket) object(name string) (*storage.ObjectHandle, error) {
	if err := checkpoint.CheckName(b, name); err != nil {
		return nil, err
	}
	return b.handle.Object(b.prefix + name), nil
}

func (b *Bucket) pinned(obj checkpoint.Object) (*storage.ObjectHandle, error) {
	handle, err := b.object(obj.Name)
	if err != nil {
		return nil, err
	}
	generation, err := strconv.ParseInt(obj.Version, 10, 64)
	if err != nil {
		return nil, b.fail("find version "+obj.Version+" of", obj.Name, checkpoint.ErrChanged)
	}
	return handle.Generation(generation), nil
}

// tagKey is the metadata key of [checkpoint.Object.Tag].
const tagKey = "baton-tag"

func (b *Bucket) describe(attrs *storage.ObjectAttrs) checkpoint.Object {
	return checkpoint.Object{
		Name:     strings.TrimPrefix(attrs.Name, b.prefix),
		Version:  strconv.FormatInt(attrs.Generation, 10),
		Size:     attrs.Size,
		CRC32C:   attrs.CRC32C,
		Tag:      attrs.Metadata[tagKey],
		Modified: attrs.Updated,
	}
}

// Stat implements [checkpoint.Bucket].
func (b *Bucket) Stat(ctx context.Context, name string) (checkpoint.Object, error) {
	handle, err := b.object(name)
	if err != nil {
		return checkpoint.Object{}, err
	}
	attrs, err := handle.Attrs(ctx)
	if err != nil {
		return checkpoint.Object{}, b.fail("stat", name, err)
	}
	return b.describe(attrs), nil
}

// List implements [checkpoint.Bucket].
func (b *Bucket) List(ctx context.Context, prefix string) iter.Seq2[checkpoint.Object, error] {
	return func(yield func(checkpoint.Object, error) bool) {
		objects := b.handle.Objects(ctx, &storage.Query{Prefix: b.prefix + prefix, Projection: storage.ProjectionNoACL})
		for {
			attrs, err := objects.Next()
			if errors.Is(err, iterator.Done) {
				return
			}
			if err != nil {
				yield(checkpoint.Object{}, b.fail("list", prefix, err))
				return
			}
			if !yield(b.describe(attrs), nil) {
				return
			}
		}
	}
}

// Delete implements [checkpoint.Bucket]. In a bucket with Object Versioning, it leaves a noncurrent version of
// any object but those under .baton/.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	handle, err := b.object(name)
	if err != nil {
		return err
	}
	if strings.HasPrefix(name, temporaryRoot) {
		err = b.purge(ctx, name)
	} else {
		err = handle.Delete(ctx)
	}
	if err != nil && statusOf(err) != http.StatusNotFound {
		return b.fail("delete", name, err)
	}
	return nil
}
