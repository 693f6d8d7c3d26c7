package s3test

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Fake is one S3 bucket in memory. It enforces conditions, digests and the limits on parts, and checks no signatures.
type Fake struct {
	// EqualParts refuses parts of different sizes, as R2 does.
	EqualParts bool

	mu        sync.Mutex
	bucket    string
	versioned bool
	objects   map[string][]*version // by key, with the current one last
	uploads   map[string]*upload    // by ID
}

type version struct {
	Key, ETag    string
	ID           string `xml:"VersionId"`
	Size         int
	LastModified time.Time

	header  http.Header
	data    []byte
	deleted bool // it is a delete marker
}

type request struct {
	*http.Request
	key  string
	body []byte
}

func (r request) has(parameter string) bool   { return r.URL.Query().Has(parameter) }
func (r request) get(parameter string) string { return r.URL.Query().Get(parameter) }

// A Refusal is one of S3's errors.
type Refusal struct {
	Status int
	Code   string
}

func (e Refusal) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(e.Status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", e.Code)
}

var (
	noSuchKey          = Refusal{http.StatusNotFound, "NoSuchKey"}
	preconditionFailed = Refusal{http.StatusPreconditionFailed, "PreconditionFailed"}
)

// An answer is a success, with a body in XML if there is one.
type answer struct {
	etag string
	body any
}

func (a answer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("ETag", a.etag)
	if a.body != nil {
		_ = xml.NewEncoder(w).EncodeElement(a.body, xml.StartElement{Name: xml.Name{Local: "Result"}})
	}
}

func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := make([]byte, max(r.ContentLength, 0))
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return
	}
	f.route(r, body).ServeHTTP(w, r)
}

func (f *Fake) route(original *http.Request, body []byte) http.Handler {
	bucket, key, _ := strings.Cut(original.URL.Path[1:], "/")
	r, sum := request{original, key, body}, md5.Sum(body)
	if want := r.Header.Get("Content-MD5"); want != "" && want != base64.StdEncoding.EncodeToString(sum[:]) {
		return Refusal{http.StatusBadRequest, "BadDigest"}
	}
	etag := fmt.Sprintf(`"%x"`, sum)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.bucket == "" && r.Method == http.MethodPut:
		f.bucket, f.objects, f.uploads = bucket, map[string][]*version{}, map[string]*upload{}
		return answer{}
	case bucket != f.bucket:
		return Refusal{http.StatusNotFound, "NoSuchBucket"}
	case r.has("versioning"):
		f.versioned = true
		return answer{}
	case r.has("uploads"), r.has("uploadId"):
		return f.routeUpload(r, etag)
	case key == "":
		return f.list(r)
	case r.Method == http.MethodPut:
		return f.put(r, &version{Key: key, ETag: etag, header: r.Header, data: body}, answer{etag: etag})
	case r.Method == http.MethodDelete:
		return f.delete(r)
	}
	if v := f.current(key); v != nil {
		return v
	}
	return noSuchKey
}

func (f *Fake) current(key string) *version {
	versions := f.objects[key]
	if len(versions) == 0 || versions[len(versions)-1].deleted {
		return nil
	}
	return versions[len(versions)-1]
}

func (v *version) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, values := range v.header {
		if strings.HasPrefix(name, "X-Amz-Meta-") || name == "Content-Encoding" {
			w.Header()[name] = values
		}
	}
	if v.ID != "null" {
		w.Header().Set("X-Amz-Version-Id", v.ID)
	}
	w.Header().Set("Content-Disposition", r.URL.Query().Get("response-content-disposition"))
	w.Header().Set("Content-Length", strconv.Itoa(v.Size))
	w.Header().Set("ETag", v.ETag)
	if want := r.Header.Get("If-Match"); want != "" && want != v.ETag {
		w.Header().Del("Content-Length")
		preconditionFailed.ServeHTTP(w, r)
		return
	}
	http.ServeContent(w, r, "", v.LastModified, bytes.NewReader(v.data))
}

// put stores v and returns success, unless a condition of r fails.
func (f *Fake) put(r request, v *version, success answer) http.Handler {
	current, want := f.current(r.key), r.Header.Get("If-Match")
	switch {
	case want != "" && current == nil:
		return noSuchKey
	case want != "" && want != current.ETag, r.Header.Get("If-None-Match") == "*" && current != nil:
		return preconditionFailed
	}
	v.ID, v.Size, v.LastModified = rand.Text(), len(v.data), time.Now().UTC()
	if !f.versioned {
		v.ID, f.objects[r.key] = "null", nil
	}
	f.objects[r.key] = append(f.objects[r.key], v)
	return success
}

func (f *Fake) delete(r request) http.Handler {
	if f.versioned && !r.has("versionId") {
		return f.put(r, &version{Key: r.key, deleted: true}, answer{})
	}
	id := cmp.Or(r.get("versionId"), "null")
	f.objects[r.key] = slices.DeleteFunc(f.objects[r.key], func(v *version) bool { return v.ID == id })
	return answer{}
}

const pageSize = 1000

func (f *Fake) list(r request) http.Handler {
	var page struct {
		Contents, Version, DeleteMarker []*version
		IsTruncated                     bool
		NextContinuationToken           string
	}
	for _, key := range slices.Sorted(maps.Keys(f.objects)) {
		if !strings.HasPrefix(key, r.get("prefix")) || key <= r.get("continuation-token") {
			continue
		}
		if len(page.Contents)+len(page.Version)+len(page.DeleteMarker) >= pageSize {
			page.IsTruncated = true
			break
		}
		page.NextContinuationToken = key
		for _, v := range f.objects[key] {
			switch {
			case r.has("versions") && v.deleted:
				page.DeleteMarker = append(page.DeleteMarker, v)
			case r.has("versions"):
				page.Version = append(page.Version, v)
			case v == f.current(key):
				page.Contents = append(page.Contents, v)
			}
		}
	}
	return answer{body: page}
}
