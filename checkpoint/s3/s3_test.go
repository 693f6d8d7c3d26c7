package s3_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/s3"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/s3test"
	"github.com/baton/baton/internal/testkit/s3test/s3cases"
)

func TestOnTheFake(t *testing.T) { s3cases.Run(t, s3test.Start) }

// refuse answers the requests that have a query parameter with an error, and passes on the rest.
func refuse(s *s3test.Server, parameter string, status int, code string) {
	s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Has(parameter) {
			store = s3test.Refusal{Status: status, Code: code}
		}
		store.ServeHTTP(w, r)
	})
}

func TestBucketReopensByItsURL(t *testing.T) {
	s := s3test.Start(t)
	s.Setenv(t)
	written := s3cases.Put(t, s.Bucket, "f", []byte("x"))
	again := must.Get(checkpoint.Open(t.Context(), s.Bucket.URL()))
	if obj, err := again.Stat(t.Context(), "f"); err != nil || obj.Version != written.Version {
		t.Errorf("found %+v, %v; wrote %+v", obj, err, written)
	}
	for _, url := range []string{"s3://", "s3:///prefix", "s3://b/../c", "s3://key:secret@host/b", "s3://b?region=secret"} {
		if _, err := checkpoint.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestErrorsSayWhetherARetryCanHelp(t *testing.T) {
	s := s3test.Start(t)
	kinds := []error{fs.ErrPermission, fs.ErrNotExist, checkpoint.ErrChanged, checkpoint.ErrRefused}
	for refusal, want := range map[s3test.Refusal]error{
		{Status: 403, Code: "AccessDenied"}:               errors.Join(fs.ErrPermission, checkpoint.ErrRefused),
		{Status: 403, Code: "SignatureDoesNotMatch"}:      fs.ErrPermission,
		{Status: 400, Code: "KeyTooLongError"}:            checkpoint.ErrRefused,
		{Status: 404, Code: "NoSuchBucket"}:               checkpoint.ErrRefused,
		{Status: 301, Code: "PermanentRedirect"}:          checkpoint.ErrRefused,
		{Status: 412, Code: "PreconditionFailed"}:         checkpoint.ErrChanged,
		{Status: 409, Code: "ConditionalRequestConflict"}: nil,
		{Status: 503, Code: "SlowDown"}:                   nil,
	} {
		var attempts atomic.Int32
		s.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			attempts.Add(1)
			refusal.ServeHTTP(w, r)
		})
		_, err := s.Bucket.Write(t.Context(), "f", strings.NewReader("x"), checkpoint.WriteOptions{IfVersion: checkpoint.Absent})
		wrong := slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) != errors.Is(want, kind) })
		if err == nil || wrong || attempts.Load() != 1 || !strings.Contains(err.Error(), s.Bucket.URL()+"/f") {
			t.Errorf("%s, after %d attempts: %v", refusal.Code, attempts.Load(), err)
		}
	}
}

func TestStatNamesTheCauseThatAHeadCannot(t *testing.T) {
	s := s3test.Start(t)
	s.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		s3test.Refusal{Status: 403, Code: "SignatureDoesNotMatch"}.ServeHTTP(w, r)
	})
	if _, err := s.Bucket.Stat(t.Context(), "f"); err == nil || !strings.Contains(err.Error(), "SignatureDoesNotMatch") {
		t.Error(err)
	}
}

func TestReadCarriesOnAfterACutConnectionButNotIntoAnotherVersion(t *testing.T) {
	s, data := s3test.Start(t), s3cases.Noise(1000)
	obj := s3cases.Put(t, s.Bucket, "f", data)
	var limit atomic.Int64
	s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		whole := httptest.NewRecorder()
		store.ServeHTTP(whole, r)
		for name, values := range whole.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(whole.Code)
		_, _ = io.CopyN(w, whole.Body, limit.Load())
	})
	limit.Store(300)
	if !bytes.Equal(s3cases.Get(t, s.Bucket, "f", 1), data[1:]) {
		t.Error("the content differs")
	}

	body := must.Get(s.Bucket.Read(t.Context(), obj, 0))
	defer body.Close()
	obj = s3cases.Put(t, s.Bucket, "f", data[1:])
	if _, err := io.ReadAll(body); !errors.Is(err, checkpoint.ErrChanged) {
		t.Errorf("a replaced object: %v", err)
	}

	limit.Store(0)
	silent := must.Get(s.Bucket.Read(t.Context(), obj, 0))
	defer silent.Close()
	if _, err := io.ReadAll(silent); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a store that sends nothing: %v", err)
	}
}

func TestStoreThatWantsEqualPartsStillJoins(t *testing.T) {
	t.Parallel()
	s, data := s3test.Front(t, &s3test.Fake{EqualParts: true}), s3cases.Noise(17<<20)
	sources := []checkpoint.Object{s3cases.Put(t, s.Bucket, "a", data[:6<<20]), s3cases.Put(t, s.Bucket, "b", data[6<<20:])}
	must.Get(s.Bucket.Compose(t.Context(), "f", sources, checkpoint.WriteOptions{IfVersion: checkpoint.Absent}))
	if !bytes.Equal(s3cases.Get(t, s.Bucket, "f", 0), data) {
		t.Error("the content differs")
	}
	s.WantOnly(t, "a", "b", "f")
}

func TestClearNeedsToListVersionsOnlyWhereThereAreSome(t *testing.T) {
	for _, c := range []struct {
		parameter, code string
		status          int
	}{{"versions", "AccessDenied", 403}, {"versionId", "AccessDenied", 403}, {"versions", "NotImplemented", 501}} {
		s := s3test.Start(t)
		s3cases.Put(t, s.Bucket, "scratch/a", nil)
		refuse(s, c.parameter, c.status, c.code)
		must.OK(t, s.Bucket.Clear(t.Context(), "scratch/"))
		s.Intercept(nil)
		s.WantOnly(t)
	}
	s := s3test.Start(t).KeepVersions(t)
	s3cases.Put(t, s.Bucket, "scratch/a", nil)
	refuse(s, "versions", 403, "AccessDenied")
	for range 2 {
		if err := s.Bucket.Clear(t.Context(), "scratch/"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "s3:ListBucketVersions") {
			t.Errorf("with versions: %v", err)
		}
	}
	if err := s.Bucket.Clear(t.Context(), ""); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("with no prefix: %v", err)
	}
}

func TestUploadWithNoScratchIsRemovedByAnotherADayLater(t *testing.T) {
	s := s3test.Start(t)
	sources := []checkpoint.Object{s3cases.Put(t, s.Bucket, "a", []byte("x"))}
	refuse(s, "uploadId", 400, "Gone")
	_, _ = s.Bucket.Compose(t.Context(), "crashed", sources, checkpoint.WriteOptions{})
	s.Intercept(nil)
	must.Get(s.Bucket.Compose(t.Context(), "f", sources, checkpoint.WriteOptions{}))
	if held := s.Holds(t); !slices.Contains(held, "upload to crashed") {
		t.Fatalf("an upload that may be in use is gone from %q", held)
	}

	s.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Has("list-type") {
			listing := httptest.NewRecorder()
			store.ServeHTTP(listing, r)
			_, _ = w.Write(regexp.MustCompile(`Modified>\d{4}`).ReplaceAll(listing.Body.Bytes(), []byte("Modified>2000")))
			return
		}
		store.ServeHTTP(w, r)
	})
	must.Get(s.Bucket.Compose(t.Context(), "f", sources, checkpoint.WriteOptions{}))
	s.WantOnly(t, "a", "f")
}

func TestSignedURLNeverOutlastsItsCredentials(t *testing.T) {
	const day = 24 * time.Hour
	s := s3test.Start(t)
	for _, c := range []struct {
		token     string
		lives     []time.Duration // of the credentials, as they are renewed
		ttl, most time.Duration   // most is 0 for a refusal
	}{
		{"", nil, 0, 15 * time.Minute},
		{"", nil, 7 * day, 7 * day},
		{"", nil, 8 * day, 0},
		{"", nil, -time.Hour, 0},
		{"token", nil, time.Hour, time.Hour},
		{"token", nil, 2 * time.Hour, 0},
		{"token", []time.Duration{time.Hour, time.Hour}, day, 0},
		{"token", []time.Duration{10 * time.Minute, 10 * time.Minute}, 0, 10 * time.Minute},
		{"token", []time.Duration{10 * time.Minute, time.Hour}, 30 * time.Minute, 30 * time.Minute},
	} {
		client := sdk.New(s.Client.Options(), func(o *sdk.Options) {
			o.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
				keys := aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret", SessionToken: c.token}
				if len(c.lives) > 0 {
					keys.CanExpire, keys.Expires, c.lives = true, time.Now().Add(c.lives[0]), c.lives[1:]
				}
				return keys, nil
			}))
		})
		signed, err := must.Get(s3.New(client, "s3://bucket")).SignedURL(t.Context(), "f", s3.Link{TTL: c.ttl})
		seconds, _ := strconv.Atoi(must.Get(url.Parse(signed)).Query().Get("X-Amz-Expires"))
		if life := time.Duration(seconds) * time.Second; life > c.most || life < c.most-time.Minute || errors.Is(err, fs.ErrInvalid) != (c.most == 0) {
			t.Errorf("%+v: a link for %v, %v", c, life, err)
		}
	}
}
