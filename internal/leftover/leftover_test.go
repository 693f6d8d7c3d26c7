package leftover_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/testkit/must"
)

// custom is a bucket that checkpoint.Open does not know.
type custom struct{ checkpoint.Bucket }

func (custom) URL() string { return "custom://bucket" }

func TestASweeperRemovesOnlySegmentsAndOnlyFromBucketsThatItCanOpen(t *testing.T) {
	dir := checkpoint.Dir(t.TempDir())
	for _, name := range []string{".baton/a/1", ".baton/b/1", "reports/1"} {
		must.Get(dir.Write(t.Context(), name, strings.NewReader("x"), checkpoint.WriteOptions{}))
	}
	var sweeper leftover.Sweeper
	sweep := func(leftover, object string, wantGone bool) {
		t.Helper()
		err := sweeper.Sweep(t.Context(), leftover)
		_, statErr := dir.Stat(t.Context(), object)
		if gone := errors.Is(statErr, fs.ErrNotExist); gone != wantGone || gone != (err == nil) {
			t.Errorf("sweeping %q gave %v, and %s is gone: %t", leftover, err, object, gone)
		}
	}
	sweep("segments reports/ "+dir.URL(), "reports/1", false)
	sweep("segments .baton/ "+dir.URL(), ".baton/a/1", false)
	sweep("rows .baton/a/ "+dir.URL(), ".baton/a/1", false)
	sweep("segments .baton/a/ "+dir.URL(), ".baton/a/1", true)

	sweep(leftover.Segments(custom{dir}, ".baton/b/"), ".baton/b/1", false)
	sweeper.Remember(custom{dir})
	sweep(leftover.Segments(custom{dir}, ".baton/b/"), ".baton/b/1", true)
}
