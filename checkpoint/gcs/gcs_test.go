package gcs_test

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/buckettest"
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

func TestRefusedAccessIsAPermissionError(t *testing.T) {
	server := gcstest.Start(t)
	server.Fail(func(*http.Request) int { return http.StatusForbidden })
	_, err := server.Bucket.Stat(t.Context(), "f")
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), server.Bucket.URL()+"/f") {
		t.Error(err)
	}
}
