package gcs_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/buckettest"
	"github.com/baton/baton/checkpoint/gcs"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
)

// eachAPI runs test once for each way that a client can read. In it, open returns a bucket on such a client.
func eachAPI(t *testing.T, test func(t *testing.T, open opener)) {
	for api, client := range map[string]func(*testing.T, *gcstest.Server) *storage.Client{
		"XML":  func(t *testing.T, s *gcstest.Server) *storage.Client { return s.NewClient(t) },
		"JSON": func(t *testing.T, s *gcstest.Server) *storage.Client { return s.NewClient(t, storage.WithJSONReads()) },
		"gRPC": func(t *testing.T, s *gcstest.Server) *storage.Client { return s.GRPCClient(t) },
	} {
		t.Run(api, func(t *testing.T) {
			test(t, func(t *testing.T, s *gcstest.Server, url string) *gcs.Bucket {
				return must.Get(gcs.New(client(t, s), url))
			})
		})
	}
}

type opener func(t *testing.T, s *gcstest.Server, url string) *gcs.Bucket

const testURL = "gs://" + gcstest.BucketName

// classes returns the class of every version in the server's bucket, by name.
func classes(t *testing.T, s *gcstest.Server) map[string][]string {
	found := map[string][]string{}
	versions := s.Client.Bucket(gcstest.BucketName).Objects(t.Context(), &storage.Query{Versions: true})
	for {
		attrs, err := versions.Next()
		if errors.Is(err, iterator.Done) {
			return found
		}
		must.OK(t, err)
		found[attrs.Name] = append(found[attrs.Name], attrs.StorageClass)
	}
}

func TestCloudStorageIsABucketByEveryAPIAndInAnyClass(t *testing.T) {
	eachAPI(t, func(t *testing.T, open opener) {
		buckettest.Run(t, func(t *testing.T) checkpoint.Bucket {
			return open(t, gcstest.StartWith(t, gcstest.Settings{DefaultClass: "NEARLINE"}), testURL)
		})
	})
}

func TestGzipEncodedUploadIsReadAsStored(t *testing.T) {
	var stored bytes.Buffer
	zw := gzip.NewWriter(&stored)
	_, _ = io.WriteString(zw, "name\nAda\n")
	must.OK(t, zw.Close())
	eachAPI(t, func(t *testing.T, open opener) {
		server := gcstest.StartWith(t, gcstest.Settings{Versioning: true})
		w := server.Client.Bucket(gcstest.BucketName).Object("f.csv").NewWriter(t.Context())
		w.ContentEncoding = "gzip"
		_, _ = w.Write(stored.Bytes())
		must.OK(t, w.Close())

		bucket := open(t, server, testURL)
		obj := must.Get(bucket.Stat(t.Context(), "f.csv"))
		crashed := must.Get(bucket.Read(t.Context(), obj, 0))
		defer crashed.Close()
		for _, offset := range []int64{0, 5, obj.Size} {
			r := must.Get(bucket.Read(t.Context(), obj, offset))
			got, err := io.ReadAll(r)
			r.Close()
			if err != nil || !bytes.Equal(got, stored.Bytes()[offset:]) {
				t.Errorf("from %d: %q, %v", offset, got, err)
			}
		}
		if left := classes(t, server); len(left) != 1 {
			t.Errorf("the bucket holds %v", left)
		}
	})
}

func TestOnlyAFailureThatNoRetryCanMendIsARefusal(t *testing.T) {
	eachAPI(t, func(t *testing.T, open opener) {
		server := gcstest.Start(t)
		bucket := open(t, server, testURL)
		for status, refused := range map[int]bool{
			http.StatusBadRequest: true, http.StatusForbidden: true,
			http.StatusUnauthorized: false, http.StatusTooManyRequests: false, http.StatusServiceUnavailable: false,
		} {
			var attempts atomic.Int32
			server.Fail(func(r *http.Request) int {
				if r.Method == http.MethodPost {
					attempts.Add(1)
				}
				return status
			})
			_, err := bucket.Write(t.Context(), "f", strings.NewReader("x"), checkpoint.WriteOptions{})
			denied := status == http.StatusForbidden || status == http.StatusUnauthorized
			if errors.Is(err, checkpoint.ErrRefused) != refused || errors.Is(err, fs.ErrPermission) != denied || attempts.Load() != 1 {
				t.Errorf("status %d, after %d attempts: %v", status, attempts.Load(), err)
			}
		}
	})
}

func TestMissingBucketIsNotTakenForAMissingObject(t *testing.T) {
	eachAPI(t, func(t *testing.T, open opener) {
		bucket := open(t, gcstest.Start(t), "gs://typo")
		_, statErr := bucket.Stat(t.Context(), "f")
		_, writeErr := bucket.Write(t.Context(), "f", strings.NewReader("x"), checkpoint.WriteOptions{})
		_, composeErr := bucket.Compose(t.Context(), "f", []checkpoint.Object{{Name: "a", Version: "1"}}, checkpoint.WriteOptions{})
		for _, err := range []error{statErr, writeErr, composeErr} {
			if !errors.Is(err, checkpoint.ErrRefused) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "there is no bucket typo") {
				t.Error(err)
			}
		}
	})
}
