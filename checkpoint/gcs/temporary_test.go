package gcs_test

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/testutil"
)

var archiving = gcstest.Settings{Versioning: true, DefaultClass: "COLDLINE"}

func TestSegmentsAreStandardAndReallyGoWhileTheFileHasTheBucketsClass(t *testing.T) {
	eachAPI(t, func(t *testing.T, open opener) {
		env, server := testutil.New(t), gcstest.StartWith(t, archiving)
		bucket := open(t, server, testURL)
		handleLetters(env.Worker, bucket)
		must.Get(exportLetters.Enqueue(t.Context(), env.Client, exportArgs{"letters.gz"}))
		for range 3 {
			env.Interrupt(testutil.AfterUnit(3))
		}
		segments := classes(t, server)
		for name, versions := range segments {
			if !slices.Equal(versions, []string{"STANDARD"}) || len(segments) != 3 {
				t.Errorf("%s, one of %d segments, is stored as %v", name, len(segments), versions)
			}
		}
		env.Drain()
		wantLetters(t, bucket, 1)
		if left := classes(t, server); !reflect.DeepEqual(left, map[string][]string{"letters.gz": {"COLDLINE"}}) {
			t.Errorf("the bucket holds %v", left)
		}
	})
}

func TestSegmentsOfTheFirstReleaseJoinWithStandardOnes(t *testing.T) {
	server, ctx := gcstest.StartWith(t, archiving), t.Context()
	bucket := server.Bucket
	w := server.Client.Bucket(gcstest.BucketName).Object(strings.TrimPrefix(bucket.URL(), testURL+"/") + "/.baton/job/old").NewWriter(ctx)
	_, _ = io.WriteString(w, "cold ")
	must.OK(t, w.Close())
	parts := []checkpoint.Object{
		must.Get(bucket.Stat(ctx, ".baton/job/old")),
		must.Get(bucket.Write(ctx, ".baton/job/new", strings.NewReader("standard"), checkpoint.WriteOptions{})),
	}
	for _, name := range []string{".baton/job/joined", "file"} {
		obj := must.Get(bucket.Compose(ctx, name, parts, checkpoint.WriteOptions{IfVersion: checkpoint.Absent, Scratch: ".baton/job/", Tag: "job"}))
		r := must.Get(bucket.Read(ctx, obj, 0))
		if got := must.Get(io.ReadAll(r)); string(got) != "cold standard" || obj.Tag != "job" {
			t.Errorf("%+v holds %q", obj, got)
		}
		r.Close()
	}
	if left := classes(t, server); len(left) != 4 {
		t.Errorf("the bucket holds %v", left)
	}
}

func TestDeleteLeavesOldVersionsOnlyOfUsersFiles(t *testing.T) {
	server := gcstest.StartWith(t, archiving)
	for _, name := range []string{".baton/a", ".baton/a", ".baton/ab", "file"} {
		must.Get(server.Bucket.Write(t.Context(), name, strings.NewReader("x"), checkpoint.WriteOptions{}))
	}
	must.OK(t, server.Bucket.Delete(t.Context(), ".baton/a"))
	must.OK(t, server.Bucket.Delete(t.Context(), "file"))
	prefix := strings.TrimPrefix(server.Bucket.URL(), testURL+"/")
	if left := classes(t, server); !reflect.DeepEqual(left, map[string][]string{prefix + "/.baton/ab": {"STANDARD"}, prefix + "/file": {"COLDLINE"}}) {
		t.Errorf("the bucket holds %v", left)
	}
}

func TestClearRemovesTheVersionsThatAPlainDeleteLeft(t *testing.T) {
	server := gcstest.StartWith(t, archiving)
	must.Get(server.Bucket.Write(t.Context(), "work/a", strings.NewReader("x"), checkpoint.WriteOptions{}))
	must.OK(t, server.Bucket.Delete(t.Context(), "work/a"))
	must.OK(t, server.Bucket.Clear(t.Context(), "work/"))
	if left := classes(t, server); len(left) != 0 {
		t.Errorf("the bucket holds %v", left)
	}
}
