package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// A Link describes a presigned URL.
type Link struct {
	// SaveAs is the name that the browser saves the file under, in any script.
	// The default is the last element of the object's name.
	SaveAs string

	// TTL is how long the link works: 7 days at most, and no longer than the credentials that
	// sign it. The default is 15 minutes, or what is left of the credentials if that is less.
	TTL time.Duration
}

const (
	defaultTTL = 15 * time.Minute
	maxTTL     = 7 * 24 * time.Hour

	// sessionTTL is the most that is allowed with a session token whose end the SDK does not know,
	// as in AWS_SESSION_TOKEN. It is the default length of a role's session.
	sessionTTL = time.Hour
)

// SignedURL returns a URL from which anyone who has it can download the object at name straight from S3.
// It refuses a TTL that outlasts the credentials, since the link would end with them.
func (b *Bucket) SignedURL(ctx context.Context, name string, link Link) (string, error) {
	if err := b.checkName(name); err != nil {
		return "", err
	}
	url, err := b.sign(ctx, name, link)
	return url, b.fail("sign a URL for", name, err)
}

func (b *Bucket) sign(ctx context.Context, name string, link Link) (string, error) {
	ttl := cmp.Or(link.TTL, defaultTTL)
	if ttl < time.Second || ttl > maxTTL {
		return "", fmt.Errorf("%w: the TTL is %v, and must be from a second to 7 days", fs.ErrInvalid, ttl)
	}
	keys, err := b.credentialsFor(ctx, ttl)
	if err != nil {
		return "", err
	}
	life := lifeOf(keys)
	if life < max(link.TTL, time.Second) {
		return "", fmt.Errorf("%w: a link cannot outlast the temporary credentials that sign it, which are good for %v: "+
			"ask for a shorter TTL, or sign with an IAM user's key", fs.ErrInvalid, life)
	}
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(link.SaveAs, path.Base(name))})
	signed, err := s3.NewPresignClient(b.client).PresignGetObject(ctx,
		&s3.GetObjectInput{Bucket: b.name, Key: b.key(name), ResponseContentDisposition: &disposition},
		s3.WithPresignExpires(min(ttl, life)),
		s3.WithPresignClientFromClientOptions(func(o *s3.Options) { o.Credentials = credentials.StaticCredentialsProvider{Value: keys} }))
	if err != nil {
		return "", err
	}
	return signed.URL, nil
}

// credentialsFor returns the client's credentials, renewed if they would end within ttl.
func (b *Bucket) credentialsFor(ctx context.Context, ttl time.Duration) (aws.Credentials, error) {
	provider := b.client.Options().Credentials
	if provider == nil {
		return aws.Credentials{}, errors.New("the client has no credentials")
	}
	keys, err := provider.Retrieve(ctx)
	if cache, ok := provider.(*aws.CredentialsCache); ok && err == nil && lifeOf(keys) < ttl {
		cache.Invalidate()
		return cache.Retrieve(ctx)
	}
	return keys, err
}

func lifeOf(keys aws.Credentials) time.Duration {
	switch {
	case keys.CanExpire:
		return time.Until(keys.Expires).Truncate(time.Second)
	case keys.SessionToken != "":
		return sessionTTL
	}
	return maxTTL
}
