// Package s3 keeps a [checkpoint.Bucket] in Amazon S3, or in a store that speaks its protocol.
//
// Importing it lets [checkpoint.Open] take s3://bucket/prefix URLs, with the AWS SDK's usual
// configuration: AWS_ENDPOINT_URL leads to another store, such as MinIO. [New] takes a client of your own.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/internal/cloud"
)

func init() { cloud.Register("s3", defaultClient, New) }

// shared is the client of the buckets opened by URL, with the AWS_ variables that configured it.
var shared struct {
	sync.Mutex
	client   *s3.Client
	settings []string
}

func defaultClient(ctx context.Context) (*s3.Client, error) {
	settings := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	shared.Lock()
	defer shared.Unlock()
	if shared.client != nil && slices.Equal(shared.settings, settings) {
		return shared.client, nil
	}
	loaded, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(loaded, func(o *s3.Options) {
		if o.BaseEndpoint == nil {
			return
		}
		o.UsePathStyle = true // other stores seldom have a host name for each bucket
		if o.Region == "" {
			o.Region = "us-east-1"
		}
	})
	if client.Options().Region == "" {
		return nil, errors.New("no region is configured: set AWS_REGION to the bucket's, or AWS_ENDPOINT_URL for a store other than Amazon's")
	}
	shared.client, shared.settings = client, settings
	return client, nil
}

// A Bucket is a prefix in an S3 bucket. A version is an ETag, so an object that is uploaded again
// with the same bytes may keep its version.
type Bucket struct {
	client *s3.Client
	name   *string
	prefix string // empty, or ending in a slash
}

var _ interface {
	checkpoint.Bucket
	checkpoint.Grouper
	checkpoint.Copier
	checkpoint.Clearer
} = (*Bucket)(nil)

// New returns the bucket at url, s3://bucket or s3://bucket/prefix.
func New(client *s3.Client, url string) (*Bucket, error) {
	path, ok := strings.CutPrefix(url, "s3://")
	path = strings.TrimSuffix(path, "/")
	name, prefix, _ := strings.Cut(path+"/", "/")
	if !ok || !fs.ValidPath(path) || path == "." || strings.ContainsAny(name, ":@") || strings.Contains(path, "?") {
		// The URL is not repeated, since it may hold a password.
		return nil, errors.New("open store: want s3://bucket or s3://bucket/prefix, with the endpoint, region and keys in the AWS configuration")
	}
	client = s3.New(client.Options(), func(o *s3.Options) {
		// Uploads carry a Content-MD5, the one checksum that every such store verifies.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return &Bucket{client, &name, prefix}, nil
}

// URL implements [checkpoint.Bucket].
func (b *Bucket) URL() string { return strings.TrimSuffix(b.url(""), "/") }

func (b *Bucket) url(name string) string { return "s3://" + *b.name + "/" + b.prefix + name }

func (b *Bucket) key(name string) *string { return aws.String(b.prefix + name) }

func (b *Bucket) nameOf(key *string) string { return strings.TrimPrefix(aws.ToString(key), b.prefix) }

// maxKey is S3's limit, in bytes.
const maxKey = 1024

func (b *Bucket) checkName(name string) error {
	if err := checkpoint.CheckName(b, name); err != nil {
		return err
	}
	if len(b.prefix)+len(name) > maxKey {
		return fmt.Errorf("name %.40q… in %s: %w: with the prefix it may have %d bytes", name, b.URL(), fs.ErrInvalid, maxKey)
	}
	return nil
}
