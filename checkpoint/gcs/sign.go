package gcs

import (
	"cmp"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"time"

	"cloud.google.com/go/storage"
)

const (
	maxTTL = 7 * 24 * time.Hour

	// maxKeylessTTL is how long Google promises to keep the key with which it signs for a client that has none.
	maxKeylessTTL = 12 * time.Hour
)

// A Link describes a signed URL.
type Link struct {
	// SaveAs is the name that the browser saves the file under, in any script.
	// The default is the last element of the object's name.
	SaveAs string

	// TTL is how long the link works: 15 minutes by default, 7 days at most. Over
	// 12 hours it needs a private key, here or in the client's credentials.
	TTL time.Duration

	// GoogleAccessID and PrivateKey are the service account that signs, and its
	// key in PEM. By default the client's own identity signs.
	GoogleAccessID string
	PrivateKey     []byte
}

// SignedURL returns a URL from which anyone who has it can download the object
// at name straight from Cloud Storage.
func (b *Bucket) SignedURL(name string, link Link) (string, error) {
	handle, err := b.object(name)
	if err != nil {
		return "", err
	}
	ttl := cmp.Or(link.TTL, 15*time.Minute)
	if ttl < time.Second || ttl > maxTTL {
		return "", fmt.Errorf("sign a URL for %s: %w: its TTL is %v, and must be from a second to 7 days", b.url(name), fs.ErrInvalid, ttl)
	}
	key := link.PrivateKey
	if len(key) == 0 {
		key = nil
		if ttl > maxKeylessTTL {
			key = []byte{} // the client puts its own key in place of this one, but refuses to turn to Google's
		}
	}
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(link.SaveAs, path.Base(name))})
	signed, err := b.handle.SignedURL(handle.ObjectName(), &storage.SignedURLOptions{
		Scheme:          storage.SigningSchemeV4,
		Method:          http.MethodGet,
		Expires:         time.Now().Add(ttl),
		GoogleAccessID:  link.GoogleAccessID,
		PrivateKey:      key,
		QueryParameters: url.Values{"response-content-disposition": {disposition}},
	})
	if err != nil && mentions(err, "exactly one of privatekey") {
		return "", fmt.Errorf("sign a URL for %s: %w: its TTL is %v, and without a private key it is sure to work for only 12 hours: "+
			"shorten it, or set Link.PrivateKey", b.url(name), fs.ErrInvalid, ttl)
	}
	if statusOf(err) == http.StatusForbidden {
		return "", fmt.Errorf("sign a URL for %s: %w: enable the Service Account Credentials API, and grant "+
			"roles/iam.serviceAccountTokenCreator on the account that signs (%w)", b.url(name), fs.ErrPermission, err)
	}
	if err != nil {
		return "", fmt.Errorf("sign a URL for %s: %w", b.url(name), err)
	}
	return signed, nil
}
