package gcs

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"path"
	"time"

	"cloud.google.com/go/storage"
)

// A Link describes a signed URL.
type Link struct {
	// SaveAs is the name that the browser saves the file under, in any script.
	// The default is the last element of the object's name.
	SaveAs string

	// TTL is how long the link works: 15 minutes by default, 7 days at most.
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
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(link.SaveAs, path.Base(name))})
	signed, err := b.handle.SignedURL(handle.ObjectName(), &storage.SignedURLOptions{
		Scheme:          storage.SigningSchemeV4,
		Method:          http.MethodGet,
		Expires:         time.Now().Add(cmp.Or(link.TTL, 15*time.Minute)),
		GoogleAccessID:  link.GoogleAccessID,
		PrivateKey:      link.PrivateKey,
		QueryParameters: url.Values{"response-content-disposition": {disposition}},
	})
	if err != nil {
		return "", b.fail("sign a URL for", name, err)
	}
	return signed, nil
}
