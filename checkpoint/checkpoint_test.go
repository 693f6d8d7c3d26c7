package checkpoint_test

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
)

func TestOpenTakesPathsAndNamesWhatItCannotOpen(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, url := range []string{"out", "./out/", "file://" + filepath.Join(dir, "out")} {
		if bucket, err := checkpoint.Open(t.Context(), url); err != nil || bucket.URL() != filepath.Join(dir, "out") {
			t.Errorf("Open(%q) = %v, %v", url, bucket, err)
		}
	}
	for url, want := range map[string]string{"": "empty", "s3://b": `unknown scheme "s3"`} {
		if _, err := checkpoint.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q): %v, want %q", url, err, want)
		}
	}
}

func TestFileRewrittenDuringAReadFailsIt(t *testing.T) {
	dir := t.TempDir()
	s := store{t, checkpoint.Dir(dir)}
	r, err := s.Read(t.Context(), s.put("f", "old content"), 0)
	s.want(err, nil)
	defer r.Close()
	s.want(os.WriteFile(filepath.Join(dir, "f"), []byte("new"), 0o600), nil)
	_, err = io.ReadAll(r)
	s.want(err, checkpoint.ErrChanged)
}

func TestDeleteLeavesNoEmptyDirectories(t *testing.T) {
	dir := t.TempDir()
	s := store{t, checkpoint.Dir(dir)}
	s.put("a/b/c", "x")
	s.want(s.Delete(t.Context(), "a/b/c"), nil)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestServeOffersRangesUnderAnyName(t *testing.T) {
	eachStore(t, func(s store) {
		s.put("f", "0123456789")
		const saveAs = "社員 \"2025\";\r\nX: y.csv"
		get := func(name string, header http.Header) (*httptest.ResponseRecorder, error) {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
			r.Header = header
			return w, checkpoint.Serve(w, r, s.Bucket, name, saveAs)
		}
		whole, err := get("f", nil)
		s.want(err, nil)
		disposition := whole.Header().Get("Content-Disposition")
		_, params, _ := mime.ParseMediaType(disposition)
		if whole.Body.String() != "0123456789" || params["filename"] != saveAs || strings.ContainsAny(disposition, "\r\n") {
			s.Errorf("got %q as %q", whole.Body, disposition)
		}

		rest := http.Header{"Range": {"bytes=6-8"}, "If-Range": {whole.Header().Get("ETag")}}
		if w, _ := get("f", rest); w.Code != http.StatusPartialContent || w.Body.String() != "678" {
			s.Errorf("range: %d %q", w.Code, w.Body)
		}
		s.put("f", "another file")
		if w, _ := get("f", rest); w.Code != http.StatusOK || w.Body.String() != "another file" {
			s.Errorf("range of a replaced file: %d %q", w.Code, w.Body)
		}
		if w, err := get("missing", nil); w.Code != http.StatusNotFound || !errors.Is(err, os.ErrNotExist) {
			s.Errorf("missing file: %d, %v", w.Code, err)
		}
	})
}
