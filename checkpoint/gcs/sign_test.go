package gcs_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/baton/baton/checkpoint/gcs"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
)

const (
	signer = "signer@example.invalid"
	week   = 7 * 24 * time.Hour
)

func privateKey() []byte {
	key := must.Get(rsa.GenerateKey(rand.Reader, 1024))
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
}

func TestSignedURLCarriesTheDownloadName(t *testing.T) {
	bucket := gcstest.Start(t).Bucket
	signed := must.Get(bucket.SignedURL("a b.zip", gcs.Link{SaveAs: "社員名簿.zip", GoogleAccessID: signer, PrivateKey: privateKey()}))
	u := must.Get(url.Parse(signed))
	_, params, err := mime.ParseMediaType(u.Query().Get("response-content-disposition"))
	must.OK(t, err)
	if "gs:/"+u.Path != bucket.URL()+"/a b.zip" || params["filename"] != "社員名簿.zip" || u.Query().Get("X-Goog-Signature") == "" {
		t.Error(signed)
	}
}

// signingService answers every request itself, with a signature under its status.
type signingService int

func (s signingService) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: int(s), Body: io.NopCloser(strings.NewReader(`{"signedBlob": "AAAA"}`))}, nil
}

func bucketWith(t *testing.T, options ...option.ClientOption) *gcs.Bucket {
	client := must.Get(storage.NewClient(t.Context(), options...))
	t.Cleanup(func() { client.Close() })
	return must.Get(gcs.New(client, testURL))
}

func keyless(t *testing.T, service signingService) *gcs.Bucket {
	return bucketWith(t, option.WithoutAuthentication(), option.WithHTTPClient(&http.Client{Transport: service}))
}

func TestSignedURLNeverOutlivesItsKey(t *testing.T) {
	key, withoutKey := privateKey(), keyless(t, http.StatusOK)
	account := must.Get(json.Marshal(map[string]string{"type": "service_account", "client_email": signer, "private_key": string(key)}))
	withKey := bucketWith(t, option.WithAuthCredentialsJSON(option.ServiceAccount, account))
	for _, c := range []struct {
		bucket  *gcs.Bucket
		key     []byte
		ttl     time.Duration
		refusal string
	}{
		{withoutKey, nil, 12 * time.Hour, ""},
		{withoutKey, nil, 12*time.Hour + time.Second, "only 12 hours"},
		{withoutKey, key, week, ""},
		{withKey, nil, week, ""},
		{withKey, nil, week + time.Second, "7 days"},
		{withKey, nil, -time.Minute, "from a second"},
	} {
		_, err := c.bucket.SignedURL("f", gcs.Link{TTL: c.ttl, GoogleAccessID: signer, PrivateKey: c.key})
		refused := errors.Is(err, fs.ErrInvalid) && strings.Contains(err.Error(), c.refusal)
		if c.refusal == "" && err != nil || c.refusal != "" && !refused {
			t.Errorf("for %v: got %v, want %q", c.ttl, err, c.refusal)
		}
	}
}

func TestRefusedSigningNamesThePermission(t *testing.T) {
	_, err := keyless(t, http.StatusForbidden).SignedURL("f", gcs.Link{GoogleAccessID: signer})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "roles/iam.serviceAccountTokenCreator") {
		t.Error(err)
	}
}
