// Package gcstest runs fake-gcs-server on loopback for the real client to talk
// to, and adds checks that the fake leaves out.
package gcstest

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/option"

	"github.com/baton/baton/checkpoint/gcs"
)

// BucketName is the one bucket that a Server holds.
const BucketName = "test"

// A Server is a fake Cloud Storage.
type Server struct {
	// URL is the value of STORAGE_EMULATOR_HOST that leads here.
	URL    string
	Client *storage.Client // reads by XML
	Bucket *gcs.Bucket     // a prefix in BucketName

	fake      *fakestorage.Server
	class     string
	fault     atomic.Pointer[func(*http.Request) int]
	composing sync.Mutex
}

// Settings are those of a Server's bucket.
type Settings struct {
	Versioning   bool
	DefaultClass string
}

// Start returns a server that stops with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	return StartWith(t, Settings{})
}

// StartWith is Start for a bucket with other settings.
func StartWith(t testing.TB, settings Settings) *Server {
	t.Helper()
	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, PublicHost: "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Stop)
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: BucketName, VersioningEnabled: settings.Versioning})
	s := &Server{fake: fake, class: settings.DefaultClass}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL

	s.Client = s.NewClient(t)
	// No two servers share a URL, since workers remember buckets by it.
	if s.Bucket, err = gcs.New(s.Client, "gs://"+BucketName+"/prefix/"+rand.Text()); err != nil {
		t.Fatal(err)
	}
	return s
}

// NewClient returns another client of the server.
func (s *Server) NewClient(t testing.TB, options ...option.ClientOption) *storage.Client {
	t.Helper()
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	// WithoutAuthentication keeps the client from looking for credentials.
	client, err := storage.NewClient(context.Background(), append(options, option.WithoutAuthentication(),
		option.WithHTTPClient(&http.Client{Transport: transport}), option.WithEndpoint(s.URL+"/storage/v1/"))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// Fail shows every request to fault, and answers with the status that it
// returns, unless that is zero.
func (s *Server) Fail(fault func(*http.Request) int) { s.fault.Store(&fault) }
