package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// An Opener opens the buckets of one URL scheme.
type Opener func(ctx context.Context, url string) (Bucket, error)

var openers sync.Map // scheme to Opener

// Register makes [Open] pass URLs of a scheme, such as "azure", to open. It
// replaces an earlier registration.
func Register(scheme string, open Opener) {
	openers.Store(scheme, open)
}

// Open returns the bucket at a URL such as gs://bucket/prefix or s3://bucket/prefix,
// or at the path of a local directory. A bucket needs no closing.
func Open(ctx context.Context, url string) (Bucket, error) {
	if url == "" {
		return nil, errors.New("open store: the URL is empty: give a directory, gs://bucket/prefix or s3://bucket/prefix")
	}
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok {
		return Dir(url), nil
	}
	if open, ok := openers.Load(scheme); ok {
		return open.(Opener)(ctx, url)
	}
	switch scheme { // no error repeats the URL, which may hold a password
	case "file":
		return Dir(rest), nil
	case "gs":
		return nil, errors.New(`open store: Cloud Storage is not linked in: add import _ "github.com/baton/baton/checkpoint/gcs"`)
	case "s3":
		return nil, errors.New(`open store: S3 is not linked in: add import _ "github.com/baton/baton/checkpoint/s3"`)
	}
	return nil, fmt.Errorf("open store: unknown scheme %q: give a directory, gs://bucket/prefix or s3://bucket/prefix, or call checkpoint.Register", scheme)
}
