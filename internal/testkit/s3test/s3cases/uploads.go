package s3cases

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/s3test"
)

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error %v, want %v", err, want)
	}
}

func streamOfUnknownLengthIsStoredWholeOrNotAtAll(t *testing.T, s *s3test.Server) {
	data, broken := Noise(17<<20), errors.New("broken")
	_, err := s.KeepVersions(t).Bucket.Write(t.Context(), "f", io.MultiReader(bytes.NewReader(data), iotest.ErrReader(broken)), checkpoint.WriteOptions{})
	wantError(t, err, broken)
	s.WantOnly(t)

	Put(t, s.Bucket, "f", data)
	if !bytes.Equal(Get(t, s.Bucket, "f", 0), data) {
		t.Error("the content differs")
	}
	s.WantOnly(t, "f")
}

// gone is how a store looks to a process that has died: it has no more effect there.
var gone = s3test.Refusal{Status: http.StatusBadRequest, Code: "Gone"}

func crashAtAnyRequestLeavesNothingOnceCleared(t *testing.T, s *s3test.Server) {
	s.KeepVersions(t)
	key := aws.String(s3test.Prefix + "f")
	theirs := must.Get(s.Client.CreateMultipartUpload(t.Context(), &sdk.CreateMultipartUploadInput{Bucket: &s.Name, Key: key}))
	must.Get(s.Client.UploadPart(t.Context(), &sdk.UploadPartInput{
		Bucket: &s.Name, Key: key, UploadId: theirs.UploadId, PartNumber: aws.Int32(1), Body: bytes.NewReader([]byte("theirs")),
	}))
	source := Put(t, s.Bucket, "a source+", []byte("content"))
	leaks := 0
	for last, finished := int32(1), false; !finished; last++ {
		var requests atomic.Int32
		s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			switch n := requests.Add(1); {
			case n < last:
				store.ServeHTTP(w, r)
				return
			case n == last:
				store.ServeHTTP(httptest.NewRecorder(), r)
			}
			gone.ServeHTTP(w, r)
		})
		_, _ = s.Bucket.Compose(t.Context(), "f", []checkpoint.Object{source}, checkpoint.WriteOptions{Scratch: "scratch/"})
		finished = requests.Load() < last
		s.Intercept(nil)

		held := s.Holds(t)
		if len(held) >= 2 && held[len(held)-2] == "upload to f" {
			leaks++
		}
		must.OK(t, s.Bucket.Clear(t.Context(), "scratch/"))
		held = slices.DeleteFunc(s.Holds(t), func(name string) bool { return name == "f" })
		if !slices.Equal(held, []string{"a source+", "upload to f"}) {
			t.Fatalf("after a crash at request %d, the bucket holds %q", last, held)
		}
	}
	if leaks == 0 {
		t.Error("no crash left an upload to clear")
	}
	must.Get(s.Client.ListParts(t.Context(), &sdk.ListPartsInput{Bucket: &s.Name, Key: key, UploadId: theirs.UploadId}))
}

func cancelledComposeRemovesItsUpload(t *testing.T, s *s3test.Server) {
	source := Put(t, s.Bucket, "source", []byte("content"))
	for _, parameter := range []string{"uploads", "partNumber"} {
		ctx, cancel := context.WithCancel(t.Context())
		s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if !r.URL.Query().Has(parameter) || ctx.Err() != nil {
				store.ServeHTTP(w, r)
				return
			}
			store.ServeHTTP(httptest.NewRecorder(), r)
			cancel()
			<-r.Context().Done()
		})
		_, err := s.Bucket.Compose(ctx, "f", []checkpoint.Object{source}, checkpoint.WriteOptions{})
		wantError(t, err, context.Canceled)
		s.WantOnly(t, "source")
	}
}
