//go:build linux || darwin

package checkpoint_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/checkpoint"
)

func TestDirKeepsTheTagOfAFilesLastWriter(t *testing.T) {
	root := t.TempDir()
	if err := unix.Setxattr(root, "user.probe", []byte("x"), 0); err != nil {
		t.Skipf("the file system has no extended attributes: %v", err)
	}
	bucket := checkpoint.Dir(root)
	for _, tag := range []string{"job 1", "job 2", ""} {
		if _, err := bucket.Write(t.Context(), "file", strings.NewReader("text"), checkpoint.WriteOptions{Tag: tag}); err != nil {
			t.Fatal(err)
		}
		if obj, err := bucket.Stat(t.Context(), "file"); err != nil || obj.Tag != tag {
			t.Errorf("got %+v, %v; want the tag %q", obj, err, tag)
		}
	}
}
