// Package gcstest runs fake-gcs-server on loopback for the real client to talk
// to, and adds checks that the fake leaves out.
package gcstest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/option"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/gcs"
)

// BucketName is the one bucket that a Server holds.
const BucketName = "test"

// A Server is a fake Cloud Storage.
type Server struct {
	// URL is the value of STORAGE_EMULATOR_HOST that leads here.
	URL    string
	Client *storage.Client
	Bucket *gcs.Bucket // a prefix in BucketName

	fake      *fakestorage.Server
	fault     atomic.Pointer[func(*http.Request) int]
	composing sync.Mutex
}

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, PublicHost: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Stop)
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: BucketName})
	s := &Server{fake: fake}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL

	// WithoutAuthentication keeps the client from looking for credentials.
	s.Client, err = storage.NewClient(context.Background(), option.WithoutAuthentication(),
		option.WithHTTPClient(server.Client()), option.WithEndpoint(server.URL+"/storage/v1/"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Client.Close() })
	// No two servers share a URL, since workers remember buckets by it.
	if s.Bucket, err = gcs.New(s.Client, "gs://"+BucketName+"/prefix/"+rand.Text()); err != nil {
		t.Fatal(err)
	}
	return s
}

// Fail shows every request to fault, and answers with the status that it
// returns, unless that is zero.
func (s *Server) Fail(fault func(*http.Request) int) { s.fault.Store(&fault) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The fake would act on a request that its sender abandoned near the end.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	status := 0
	if fault := s.fault.Load(); fault != nil {
		status = (*fault)(r)
	}
	if status == 0 && strings.HasSuffix(r.URL.Path, "/compose") {
		s.composing.Lock()
		defer s.composing.Unlock()
		status = s.checkCompose(r, body)
	}
	if status != 0 {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, status, http.StatusText(status))
		return
	}
	s.fake.HTTPHandler().ServeHTTP(w, r)
}

// checkCompose returns the status with which the service would refuse r, or zero.
func (s *Server) checkCompose(r *http.Request, body []byte) int {
	var request struct {
		Destination   struct{ CRC32C string }
		SourceObjects []struct {
			Name       string
			Generation int64 `json:",string"`
		}
	}
	if json.Unmarshal(body, &request) != nil {
		return http.StatusBadRequest
	}

	_, name, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, "/compose"), "/o/")
	current, _ := s.fake.GetObjectStreaming(BucketName, name) // generation 0 if there is none
	if want := r.URL.Query().Get("ifGenerationMatch"); want != "" && want != strconv.FormatInt(current.Generation, 10) {
		return http.StatusPreconditionFailed
	}
	var sum checkpoint.Checksum
	for _, source := range request.SourceObjects {
		obj, err := s.fake.GetObject(BucketName, source.Name)
		if err != nil || source.Generation != 0 && source.Generation != obj.Generation {
			return http.StatusNotFound
		}
		_, _ = sum.Write(obj.Content)
	}
	crc := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum.CRC32C))
	if want := request.Destination.CRC32C; want != "" && want != crc {
		return http.StatusBadRequest
	}
	return 0
}
