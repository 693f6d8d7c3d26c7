// Package s3test runs an S3 store on loopback for the real client to talk to: a fake, or MinIO.
package s3test

import (
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/baton/baton/checkpoint/s3"
	"github.com/baton/baton/internal/testkit/must"
)

const (
	accessKey = "baton"
	secretKey = "baton-test-secret"
	region    = "us-east-1"
)

// NewClient returns a client of the store at a URL. It looks for no configuration or credentials.
func NewClient(url string) *sdk.Client {
	return sdk.New(sdk.Options{
		BaseEndpoint: &url, Region: region, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
}

// A Server is one new bucket, behind a front that counts downloads and lets a test interfere.
type Server struct {
	URL    string
	Name   string // of the bucket
	Client *sdk.Client
	Bucket *s3.Bucket // the Prefix in it

	// Downloaded counts the bytes of objects that the store has sent.
	Downloaded atomic.Int64

	store     http.Handler
	intercept atomic.Pointer[Interceptor]
}

// Prefix is where a Server's Bucket lies.
const Prefix = "a prefix+/"

// An Interceptor answers a request, and may pass it to the store.
type Interceptor func(w http.ResponseWriter, r *http.Request, store http.Handler)

// Start returns a server, on a fake, that stops with the test.
func Start(t testing.TB) *Server { return Front(t, new(Fake)) }

// Front makes a bucket in a store.
func Front(t testing.TB, store http.Handler) *Server {
	t.Helper()
	s := &Server{store: store, Name: strings.ToLower(rand.Text())}
	front := httptest.NewServer(s)
	t.Cleanup(front.Close)
	s.URL, s.Client = front.URL, NewClient(front.URL)
	must.Get(s.Client.CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: &s.Name}))
	s.Bucket = must.Get(s3.New(s.Client, "s3://"+s.Name+"/"+Prefix))
	return s
}

// Setenv makes checkpoint.Open, here and in child processes, find this server and nothing else.
func (s *Server) Setenv(t testing.TB) {
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_ENDPOINT_URL_S3": s.URL, "AWS_REGION": region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": secretKey, "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, value)
	}
}

// KeepVersions turns on the bucket's versioning.
func (s *Server) KeepVersions(t testing.TB) *Server {
	must.Get(s.Client.PutBucketVersioning(t.Context(), &sdk.PutBucketVersioningInput{
		Bucket: &s.Name, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	}))
	return s
}

// Intercept gives every later request to i, or to the store again if that is nil.
func (s *Server) Intercept(i Interceptor) { s.intercept.Store(&i) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("x-id") == "GetObject" {
		w = &counter{ResponseWriter: w, bytes: &s.Downloaded}
	}
	if i := s.intercept.Load(); i != nil && *i != nil {
		(*i)(w, r, s.store)
		return
	}
	s.store.ServeHTTP(w, r)
}

type counter struct {
	http.ResponseWriter
	bytes  *atomic.Int64
	failed bool // so the body is no object's
}

func (c *counter) WriteHeader(status int) {
	c.failed = status >= http.StatusBadRequest
	c.ResponseWriter.WriteHeader(status)
}

func (c *counter) Write(p []byte) (int, error) {
	if !c.failed {
		c.bytes.Add(int64(len(p)))
	}
	return c.ResponseWriter.Write(p)
}

// Holds lists all that the bucket holds: the name of each version, and each delete marker and upload.
func (s *Server) Holds(t testing.TB) (all []string) {
	name := func(key *string) string { return strings.TrimPrefix(aws.ToString(key), Prefix) }
	versions := must.Get(s.Client.ListObjectVersions(t.Context(), &sdk.ListObjectVersionsInput{Bucket: &s.Name}))
	for _, version := range versions.Versions {
		all = append(all, name(version.Key))
	}
	for _, marker := range versions.DeleteMarkers {
		all = append(all, "marker of "+name(marker.Key))
	}
	// With no prefix, MinIO lists the uploads of all its buckets, so each key is asked for again.
	seen := map[string]bool{}
	for _, candidate := range s.uploads(t, nil) {
		for _, upload := range s.uploads(t, candidate.Key) {
			if !seen[*upload.UploadId] {
				all = append(all, "upload to "+name(upload.Key))
			}
			seen[*upload.UploadId] = true
		}
	}
	return all
}

func (s *Server) uploads(t testing.TB, prefix *string) []types.MultipartUpload {
	return must.Get(s.Client.ListMultipartUploads(t.Context(), &sdk.ListMultipartUploadsInput{Bucket: &s.Name, Prefix: prefix})).Uploads
}

// WantOnly fails the test unless the bucket holds just these.
func (s *Server) WantOnly(t testing.TB, want ...string) {
	t.Helper()
	if got := s.Holds(t); strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("the bucket holds %q, want %q", got, want)
	}
}
