package integration_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/segment"
)

func TestAFileWhoseCommitsWereLostIsRecognised(t *testing.T) {
	for _, name := range []string{"f", "f.gz", "社員.zip", "f.zst"} {
		eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
			e := begin(t, bucket, name)
			e.add("a")
			early := e.saved
			e.want(e.finish("bc"), nil)
			e.want(leftover.Clear(t.Context(), e.Bucket, e.Prefix), nil)
			e.saved = early
			e.want(e.finish("x"), segment.ErrExists) // its counts would not be the file's
			e.saved = early
			e.add("b") // so it is cut, and compressed, in another way
			e.want(e.finish("c"), nil)
			e.holds("abc")

			e = begin(t, bucket, name) // even that it had begun is lost
			e.add("ab")
			e.want(e.finish("c"), nil)
			e.holds("abc")

			e.Tag = "another job"
			_, err := e.Begin(t.Context(), time.Now())
			e.want(err, segment.ErrExists)
		})
	}
}

func TestAStampNeverLetsAFileBeReplaced(t *testing.T) {
	bucket := checkpoint.Dir(t.TempDir())
	e := begin(t, bucket, "f")
	e.want(e.finish("first rows"), nil)
	e = begin(t, bucket, "f")
	e.want(e.finish("other rows"), segment.ErrExists)
	e.holds("first rows")
}

func TestNoJobTakesAFileDatedInWholeSecondsForItsOwn(t *testing.T) {
	root := t.TempDir()
	e, theirs := begin(t, checkpoint.Dir(root), "f"), filepath.Join(root, "f")
	e.want(os.WriteFile(theirs, nil, 0o600), nil)
	e.want(os.Chtimes(theirs, time.Time{}, time.Unix(1e9, 0)), nil)
	e.Tag = "job 15432" // whose digest ends in four zeros
	_, err := e.Begin(t.Context(), time.Now())
	e.want(err, segment.ErrExists)
}

func sizeOnDisk(root string) (size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}

// Nothing is removed before the end, so what is there then is the most that ever was.
func TestAnExportToADirectoryNeedsTwiceItsSize(t *testing.T) {
	root := t.TempDir()
	e := begin(t, checkpoint.Dir(root), "f")
	const segments, size = checkpoint.MaxCompose + 8, 100
	for range segments {
		e.add(strings.Repeat("x", size))
	}
	killedJoin := filepath.Join(root, e.Prefix, ".tmp-76d32be0-KILLED")
	e.want(os.WriteFile(killedJoin, make([]byte, segments*size/2), 0o600), nil)
	e.want(e.finish(""), nil)
	if used := sizeOnDisk(root); used != 2*segments*size {
		t.Errorf("a file of %d bytes took %d", segments*size, used)
	}
}
