package checkpoint_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
)

// posted is a form with a field and then a file. It does not say its length, and lacks its last cut bytes.
func posted(field, fileName, content string, cut int) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("note", field)
	disposition := mime.FormatMediaType("form-data", map[string]string{"name": "file", "filename": fileName})
	must.Get(io.WriteString(must.Get(form.CreatePart(map[string][]string{"Content-Disposition": {disposition}})), content))
	form.Close()
	r := httptest.NewRequest(http.MethodPost, "/", io.LimitReader(&body, int64(body.Len()-cut)))
	r.Header.Set("Content-Type", form.FormDataContentType())
	return r
}

func TestAnUploadIsStoredUnderOurNameAndShownUnderATameOne(t *testing.T) {
	for sent, want := range map[string]string{
		"社員 <b>.csv":                      "社員 <b>.csv",
		"../../staff.csv":                 "staff.csv",
		`C:\Users\ann\staff.csv`:          "staff.csv",
		"a\r\nb\u202evsc.exe":             "abvsc.exe",
		strings.Repeat("é", 500) + ".csv": strings.Repeat("é", 196) + ".csv",
	} {
		dir := t.TempDir()
		got, err := checkpoint.Receive(httptest.NewRecorder(), posted("hello", sent, "id\n1\n", 0), checkpoint.Dir(dir), "ours", 5)
		must.OK(t, err)
		if stored := must.Get(os.ReadFile(filepath.Join(dir, "ours"))); got != want || string(stored) != "id\n1\n" {
			t.Errorf("%q is shown as %q, and holds %q", sent, got, stored)
		}
	}
}

func TestARefusedUploadLeavesNothing(t *testing.T) {
	announced := posted("", "a.csv", "x", 0)
	announced.ContentLength = 1 << 30
	for name, c := range map[string]struct {
		r    *http.Request
		want error
	}{
		"one byte too many":   {posted("", "a.csv", strings.Repeat("x", 101), 0), checkpoint.ErrTooLarge},
		"announced as large":  {announced, checkpoint.ErrTooLarge},
		"a huge other field":  {posted(strings.Repeat("x", 1<<20), "a.csv", "x", 0), checkpoint.ErrTooLarge},
		"no file was chosen":  {posted("", "", "", 0), checkpoint.ErrNoUpload},
		"not a form":          {httptest.NewRequest(http.MethodPost, "/", strings.NewReader("id\n")), checkpoint.ErrNoUpload},
		"broken off half way": {posted("", "a.csv", strings.Repeat("x", 100), 120), io.ErrUnexpectedEOF},
	} {
		dir := t.TempDir()
		_, err := checkpoint.Receive(httptest.NewRecorder(), c.r, checkpoint.Dir(dir), "ours", 100)
		if left := must.Get(os.ReadDir(dir)); !errors.Is(err, c.want) || len(left) > 0 {
			t.Errorf("%s: error %v, want %v; left %v", name, err, c.want, left)
		}
	}
}

func TestAnUploadNeverReplacesAFile(t *testing.T) {
	bucket := checkpoint.Dir(t.TempDir())
	for _, want := range []error{nil, checkpoint.ErrChanged} {
		_, err := checkpoint.Receive(httptest.NewRecorder(), posted("", "a.csv", "x", 0), bucket, "ours", math.MaxInt64)
		if !errors.Is(err, want) {
			t.Errorf("error %v, want %v", err, want)
		}
	}
}
