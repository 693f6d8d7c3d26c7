package gcstest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/baton/baton/checkpoint"
)

// ServeHTTP does what the service would and the fake does not, and leaves the rest to the fake.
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
	switch path := r.URL.Path; {
	case status != 0:
	case strings.Contains(path, "/v1/b/") && !strings.Contains(path+"/", "/v1/b/"+BucketName+"/"):
		refuse(w, http.StatusNotFound, "The specified bucket does not exist.")
		return
	case strings.Contains(path, "/rewriteTo/"):
		s.composing.Lock()
		defer s.composing.Unlock()
		s.rewrite(w, r, body)
		return
	case strings.HasSuffix(path, "/compose"):
		s.composing.Lock()
		defer s.composing.Unlock()
		status = s.checkCompose(r, s.giveDefaultClass(r, body, `"destination":{`))
	case r.Method == http.MethodPost && strings.HasPrefix(path, "/upload/") && !r.URL.Query().Has("upload_id"):
		s.giveDefaultClass(r, body, "{")
	}
	if status != 0 {
		refuse(w, status, http.StatusText(status))
		return
	}
	s.fake.HTTPHandler().ServeHTTP(w, r)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, status, message)
}

// giveDefaultClass puts the class first in the request's object, where one that the client has named overrides it.
func (s *Server) giveDefaultClass(r *http.Request, body []byte, opening string) []byte {
	if s.class != "" {
		body = bytes.Replace(body, []byte(opening), fmt.Appendf(nil, `%s"storageClass":%q,`, opening, s.class), 1)
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return body
}

func (s *Server) meetsCondition(r *http.Request, name string) bool {
	current, _ := s.fake.GetObjectStreaming(BucketName, name) // generation 0 if there is none
	want := r.URL.Query().Get("ifGenerationMatch")
	return want == "" || want == strconv.FormatInt(current.Generation, 10)
}

// checkCompose returns the status with which the service would refuse r, or zero.
func (s *Server) checkCompose(r *http.Request, body []byte) int {
	var request struct {
		Destination   struct{ CRC32C, StorageClass string }
		SourceObjects []struct {
			Name       string
			Generation int64 `json:",string"`
		}
	}
	if json.Unmarshal(body, &request) != nil {
		return http.StatusBadRequest
	}
	_, name, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, "/compose"), "/o/")
	if !s.meetsCondition(r, name) {
		return http.StatusPreconditionFailed
	}
	var sum checkpoint.Checksum
	for _, source := range request.SourceObjects {
		obj, err := s.fake.GetObject(BucketName, source.Name)
		if err != nil || source.Generation != 0 && source.Generation != obj.Generation {
			return http.StatusNotFound
		}
		if cmp.Or(obj.StorageClass, "STANDARD") != cmp.Or(request.Destination.StorageClass, "STANDARD") {
			return http.StatusBadRequest
		}
		_, _ = sum.Write(obj.Content)
	}
	crc := base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum.CRC32C))
	if want := request.Destination.CRC32C; want != "" && want != crc {
		return http.StatusBadRequest
	}
	return 0
}

// rewrite copies an object. The fake would ignore the condition and the class.
func (s *Server) rewrite(w http.ResponseWriter, r *http.Request, body []byte) {
	_, names, _ := strings.Cut(r.URL.Path, "/o/")
	from, to, _ := strings.Cut(names, "/rewriteTo/b/"+BucketName+"/o/")
	generation, _ := strconv.ParseInt(r.URL.Query().Get("sourceGeneration"), 10, 64) // zero for the latest
	source, err := s.fake.GetObjectWithGeneration(BucketName, from, generation)
	var attrs fakestorage.ObjectAttrs
	status := 0
	switch {
	case err != nil:
		status = http.StatusNotFound
	case !s.meetsCondition(r, to):
		status = http.StatusPreconditionFailed
	case json.Unmarshal(body, &attrs) != nil:
		status = http.StatusBadRequest
	}
	if status != 0 {
		refuse(w, status, http.StatusText(status))
		return
	}
	attrs.BucketName, attrs.Name, attrs.StorageClass = BucketName, to, cmp.Or(attrs.StorageClass, s.class)
	s.fake.CreateObject(fakestorage.Object{ObjectAttrs: attrs, Content: source.Content})
	created := httptest.NewRecorder()
	s.fake.HTTPHandler().ServeHTTP(created, httptest.NewRequestWithContext(r.Context(), http.MethodGet, s.URL+"/storage/v1/b/"+BucketName+"/o/"+url.PathEscape(to), nil))
	fmt.Fprintf(w, `{"done": true, "resource": %s}`, created.Body)
}
