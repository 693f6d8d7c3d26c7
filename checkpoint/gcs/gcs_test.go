package gcs_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/buckettest"
	"github.com/baton/baton/checkpoint/gcs"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
)

func TestCloudStorageIsABucket(t *testing.T) {
	buckettest.Run(t, func(t *testing.T) checkpoint.Bucket { return gcstest.Start(t).Bucket })
}

func TestBucketReopensByItsURL(t *testing.T) {
	server := gcstest.Start(t)
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	written, err := server.Bucket.Write(t.Context(), "f", strings.NewReader("x"), checkpoint.WriteOptions{Tag: "job 7"})
	must.OK(t, err)
	again, err := checkpoint.Open(t.Context(), server.Bucket.URL())
	must.OK(t, err)
	if obj, err := again.Stat(t.Context(), "f"); err != nil || obj.Version != written.Version || obj.Tag != "job 7" {
		t.Errorf("found %+v, %v; wrote %+v", obj, err, written)
	}
	for _, url := range []string{"gs://", "gs:///prefix", "gs://b/../c"} {
		if _, err := checkpoint.Open(t.Context(), url); err == nil {
			t.Errorf("%s opened", url)
		}
	}
}

func TestGzipEncodedUploadIsReadAsStored(t *testing.T) {
	server := gcstest.Start(t)
	var stored bytes.Buffer
	zw := gzip.NewWriter(&stored)
	_, _ = io.WriteString(zw, "name\nAda\n")
	must.OK(t, zw.Close())
	w := server.Client.Bucket(gcstest.BucketName).Object(strings.TrimPrefix(server.Bucket.URL(), "gs://test/") + "/f.csv").NewWriter(t.Context())
	w.ContentEncoding = "gzip"
	_, _ = w.Write(stored.Bytes())
	must.OK(t, w.Close())

	obj, err := server.Bucket.Stat(t.Context(), "f.csv")
	must.OK(t, err)
	for _, offset := range []int64{0, 5} {
		r, err := server.Bucket.Read(t.Context(), obj, offset)
		must.OK(t, err)
		got, err := io.ReadAll(r)
		r.Close()
		if err != nil || !bytes.Equal(got, stored.Bytes()[offset:]) {
			t.Errorf("from %d: %q, %v", offset, got, err)
		}
	}
}

func TestRefusedAccessIsAPermissionError(t *testing.T) {
	server := gcstest.Start(t)
	server.Fail(func(*http.Request) int { return http.StatusForbidden })
	_, err := server.Bucket.Stat(t.Context(), "f")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), server.Bucket.URL()+"/f") {
		t.Error(err)
	}
}

func TestSignedURLCarriesTheDownloadName(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	must.OK(t, err)
	bucket := gcstest.Start(t).Bucket
	signed, err := bucket.SignedURL("a b.zip", gcs.Link{
		SaveAs:         "社員名簿.zip",
		GoogleAccessID: "signer@example.invalid",
		PrivateKey:     pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	})
	must.OK(t, err)
	u, err := url.Parse(signed)
	must.OK(t, err)
	_, params, err := mime.ParseMediaType(u.Query().Get("response-content-disposition"))
	must.OK(t, err)
	if "gs:/"+u.Path != bucket.URL()+"/a b.zip" || params["filename"] != "社員名簿.zip" || u.Query().Get("X-Goog-Signature") == "" {
		t.Error(signed)
	}
}
