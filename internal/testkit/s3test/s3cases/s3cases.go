// Package s3cases holds the tests that run both on the fake S3 and on MinIO.
package s3cases

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"mime"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/buckettest"
	"github.com/baton/baton/checkpoint/s3"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/s3test"
)

// Run runs every case, each on a server of its own.
func Run(t *testing.T, start func(testing.TB) *s3test.Server) {
	t.Run("Conformance", func(t *testing.T) {
		t.Parallel()
		buckettest.Run(t, func(t *testing.T) checkpoint.Bucket { return start(t).Bucket })
	})
	for name, run := range map[string]func(*testing.T, *s3test.Server){
		"GzipEncodedUploadIsReadAsStored":              gzipEncodedUploadIsReadAsStored,
		"SignedURLDownloadsUnderItsName":               signedURLDownloadsUnderItsName,
		"ReplacingBytesWithThemselvesEndsTheirVersion": replacingBytesWithThemselvesEndsTheirVersion,
		"StreamOfUnknownLengthIsStoredWholeOrNotAtAll": streamOfUnknownLengthIsStoredWholeOrNotAtAll,
		"CrashAtAnyRequestLeavesNothingOnceCleared":    crashAtAnyRequestLeavesNothingOnceCleared,
		"CancelledComposeRemovesItsUpload":             cancelledComposeRemovesItsUpload,
		"SlowExportStoppedTenTimesDownloadsLittle":     slowExportStoppedTenTimesDownloadsLittle,
		"SlowExportJoinsAcrossStops":                   slowExportJoinsAcrossStops,
		"CancelledExportLeavesNoVersions":              cancelledExportLeavesNoVersions,
		"MissingBucketEndsAnExportAtOnce":              missingBucketEndsAnExportAtOnce,
		"GatewaysNotFoundIsNotTheStores":               gatewaysNotFoundIsNotTheStores,
		"ExportsImportAgainAcrossStops":                exportsImportAgainAcrossStops,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, start(t))
		})
	}
}

// Noise returns bytes that do not compress.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// Put stores data at name.
func Put(t *testing.T, bucket checkpoint.Bucket, name string, data []byte) checkpoint.Object {
	return must.Get(bucket.Write(t.Context(), name, bytes.NewReader(data), checkpoint.WriteOptions{}))
}

// Get returns the object at name, from an offset on.
func Get(t *testing.T, bucket checkpoint.Bucket, name string, offset int64) []byte {
	obj := must.Get(bucket.Stat(t.Context(), name))
	body := must.Get(bucket.Read(t.Context(), obj, offset))
	defer body.Close()
	data := bytes.NewBuffer(make([]byte, 0, obj.Size+bytes.MinRead))
	must.Get(data.ReadFrom(body))
	return data.Bytes()
}

func gzipEncodedUploadIsReadAsStored(t *testing.T, s *s3test.Server) {
	var stored bytes.Buffer
	zw := gzip.NewWriter(&stored)
	must.Get(io.WriteString(zw, "name\nAda\n"))
	must.OK(t, zw.Close())
	must.Get(s.Client.PutObject(t.Context(), &sdk.PutObjectInput{
		Bucket: &s.Name, Key: aws.String(s3test.Prefix + "f.csv"), Body: bytes.NewReader(stored.Bytes()), ContentEncoding: aws.String("gzip"),
	}))
	for _, offset := range []int64{0, 5} {
		if got := Get(t, s.Bucket, "f.csv", offset); !bytes.Equal(got, stored.Bytes()[offset:]) {
			t.Errorf("from %d: %q", offset, got)
		}
	}
}

func signedURLDownloadsUnderItsName(t *testing.T, s *s3test.Server) {
	const name, saveAs = "a b+社員%.zip", "社員 名簿.zip"
	Put(t, s.Bucket, name, []byte("content"))
	response, err := http.Get(must.Get(s.Bucket.SignedURL(t.Context(), name, s3.Link{SaveAs: saveAs})))
	must.OK(t, err)
	defer response.Body.Close()
	_, params, _ := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
	if got := must.Get(io.ReadAll(response.Body)); string(got) != "content" || params["filename"] != saveAs {
		t.Errorf("got %q as %q", got, params["filename"])
	}
}

func replacingBytesWithThemselvesEndsTheirVersion(t *testing.T, s *s3test.Server) {
	for _, content := range []string{"yesterday's rows", ""} {
		current := Put(t, s.Bucket, "f", []byte(content))
		for range 2 {
			seen := checkpoint.WriteOptions{IfVersion: current.Version}
			current = must.Get(s.Bucket.Write(t.Context(), "f", strings.NewReader(content), seen))
			_, err := s.Bucket.Write(t.Context(), "f", strings.NewReader("a stale worker's rows"), seen)
			wantError(t, err, checkpoint.ErrChanged)
		}
	}
	s.WantOnly(t, "f")
}
