package checkpoint_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/buckettest"
	"github.com/baton/baton/internal/testkit/must"
)

func TestOpenTakesPathsAndNamesWhatItCannotOpen(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, url := range []string{"out", "./out/", "file://" + filepath.Join(dir, "out")} {
		if bucket, err := checkpoint.Open(t.Context(), url); err != nil || bucket.URL() != filepath.Join(dir, "out") {
			t.Errorf("Open(%q) = %v, %v", url, bucket, err)
		}
	}
	for url, want := range map[string]string{"": "empty", "azure://key:secret@b": `unknown scheme "azure"`} {
		if _, err := checkpoint.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("Open(%q): %v, want %q", url, err, want)
		}
	}
}

func TestDirIsABucket(t *testing.T) {
	buckettest.Run(t, func(t *testing.T) checkpoint.Bucket { return checkpoint.Dir(t.TempDir() + "/not/there/yet") })
}

func TestFileRewrittenDuringAReadFailsIt(t *testing.T) {
	dir := t.TempDir()
	bucket := checkpoint.Dir(dir)
	obj := must.Get(bucket.Write(t.Context(), "f", strings.NewReader("old content"), checkpoint.WriteOptions{}))
	r := must.Get(bucket.Read(t.Context(), obj, 0))
	defer r.Close()
	must.OK(t, os.WriteFile(filepath.Join(dir, "f"), []byte("new"), 0o600))
	if _, err := io.ReadAll(r); !errors.Is(err, checkpoint.ErrChanged) {
		t.Errorf("error %v, want %v", err, checkpoint.ErrChanged)
	}
}

func TestDeleteLeavesNoEmptyDirectories(t *testing.T) {
	dir := t.TempDir()
	bucket := checkpoint.Dir(dir)
	must.Get(bucket.Write(t.Context(), "a/b/c", strings.NewReader("x"), checkpoint.WriteOptions{}))
	must.OK(t, bucket.Delete(t.Context(), "a/b/c"))
	if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestAFileInPlaceOfTheDirectoryIsARefusal(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must.OK(t, os.WriteFile(file, nil, 0o600))
	if _, err := checkpoint.Dir(file).Write(t.Context(), "f", strings.NewReader("x"), checkpoint.WriteOptions{}); !errors.Is(err, checkpoint.ErrRefused) {
		t.Error(err)
	}
	elsewhere := checkpoint.WriteOptions{Scratch: "scratch/"} // so that it is the last step that fails
	if _, err := checkpoint.Dir(filepath.Dir(file)).Write(t.Context(), "file/f", strings.NewReader("x"), elsewhere); !errors.Is(err, checkpoint.ErrRefused) {
		t.Error(err)
	}
}
