package gcs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/iterator"

	"github.com/baton/baton/checkpoint"
)

// Objects under temporaryRoot, such as an export's segments, live for minutes. They are in the one class that has no
// fee for early deletion, and leave no noncurrent version behind.
const (
	temporaryRoot = ".baton/"
	standardClass = "STANDARD"
	defaultClass  = "" // the bucket's
)

func isTemporary(name string, opts checkpoint.WriteOptions) bool {
	return strings.HasPrefix(name, temporaryRoot) || opts.Scratch != "" && strings.HasPrefix(name, opts.Scratch)
}

func classOf(name string, opts checkpoint.WriteOptions) string {
	if isTemporary(name, opts) {
		return standardClass
	}
	return defaultClass
}

// Clear implements [checkpoint.Clearer].
func (b *Bucket) Clear(ctx context.Context, prefix string) error {
	if !strings.HasSuffix(prefix, "/") {
		return b.fail("clear", prefix, fmt.Errorf("%w: the prefix must end in a slash", fs.ErrInvalid))
	}
	if err := b.purge(ctx, prefix); err != nil && !lacksBucket(err) {
		return b.fail("clear", prefix, err)
	}
	return nil
}

// purge deletes every version of an object, or of all those under a name that ends in a slash. Only a delete that
// names a generation really removes it.
func (b *Bucket) purge(ctx context.Context, name string) error {
	name = b.prefix + name
	var deletes errgroup.Group
	deletes.SetLimit(16)
	versions := b.handle.Objects(ctx, &storage.Query{Prefix: name, Versions: true, Projection: storage.ProjectionNoACL})
	for {
		attrs, err := versions.Next()
		if errors.Is(err, iterator.Done) {
			return deletes.Wait()
		}
		if err != nil {
			return errors.Join(err, deletes.Wait())
		}
		if attrs.Name != name && !strings.HasSuffix(name, "/") {
			continue
		}
		deletes.Go(func() error {
			err := b.handle.Object(attrs.Name).Generation(attrs.Generation).Delete(ctx)
			if lacksObject(err) {
				return nil
			}
			return err
		})
	}
}

// discard removes objects that a call made for itself, even if that was cancelled.
func (b *Bucket) discard(ctx context.Context, names ...string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, name := range names {
		_ = b.purge(ctx, name) // the call has its own result, and an export's sweep takes what stays
	}
}
