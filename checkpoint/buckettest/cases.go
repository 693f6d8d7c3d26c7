package buckettest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing/iotest"

	"github.com/baton/baton/checkpoint"
)

var cases = []struct {
	name string
	run  func(store)
}{
	{"ObjectsReadBackFromAnyOffset", objectsReadBackFromAnyOffset},
	{"ReadsArePinnedToTheirVersion", readsArePinnedToTheirVersion},
	{"MissingObjectsAndBadNamesAreTold", missingObjectsAndBadNamesAreTold},
	{"WritesKeepTheirConditions", writesKeepTheirConditions},
	{"FailedWriteLeavesNothing", failedWriteLeavesNothing},
	{"OneOfManyCreatorsWins", oneOfManyCreatorsWins},
	{"ComposeJoinsInOrder", composeJoinsInOrder},
	{"ComposeKeepsItsConditions", composeKeepsItsConditions},
	{"LargeAndSmallObjectsJoin", largeAndSmallObjectsJoin},
	{"GroupsJoinInOrder", groupsJoinInOrder},
	{"ClearRemovesOnlyItsPrefix", clearRemovesOnlyItsPrefix},
	{"TagsAndChecksumsAreTrueOrAbsent", tagsAndChecksumsAreTrueOrAbsent},
	{"ListFindsNamesByPrefix", listFindsNamesByPrefix},
	{"ServeOffersRangesUnderAnyName", serveOffersRangesUnderAnyName},
}

func objectsReadBackFromAnyOffset(s store) {
	obj := s.put("a b/社員 100%.csv", "0123456789")
	for offset, want := range map[int64]string{0: "0123456789", 7: "789", 10: "", 11: ""} {
		if got, err := s.read(obj, offset); err != nil || got != want {
			s.Errorf("from %d: %q, %v; want %q", offset, got, err, want)
		}
	}
	s.put("empty", "")
	s.holds("empty", "")
}

func readsArePinnedToTheirVersion(s store) {
	old := s.put("f", "old")
	current := s.put("f", "new")
	_, err := s.read(old, 1)
	s.want(err, checkpoint.ErrChanged)
	s.want(s.Delete(s.Context(), "f"), nil)
	_, err = s.read(current, 0)
	s.want(err, checkpoint.ErrChanged)
}

func missingObjectsAndBadNamesAreTold(s store) {
	_, err := s.Stat(s.Context(), "no/such")
	s.want(err, fs.ErrNotExist)
	s.want(s.Delete(s.Context(), "no/such"), nil)
	for _, name := range []string{"", ".", "../up", "/rooted", "a//b", "a/../b", "a/"} {
		_, err := s.write(name, "x", options{})
		s.want(err, fs.ErrInvalid)
	}
}

func writesKeepTheirConditions(s store) {
	first, err := s.write("f", "one", options{IfVersion: checkpoint.Absent, Want: checksum("one")})
	s.want(err, nil)
	_, err = s.write("f", "two", options{IfVersion: checkpoint.Absent})
	s.want(err, checkpoint.ErrChanged)
	_, err = s.write("f", "two", options{IfVersion: first.Version})
	s.want(err, nil)
	_, err = s.write("f", "six", options{IfVersion: first.Version})
	s.want(err, checkpoint.ErrChanged)
	s.holds("f", "two")

	_, err = s.write("missing", "one", options{IfVersion: first.Version})
	s.want(err, checkpoint.ErrChanged)
	s.lists("", "f")
}

func tagsAndChecksumsAreTrueOrAbsent(s store) {
	const tag = "job 社員 100%"
	written, err := s.write("f", "one", options{Tag: tag})
	s.want(err, nil)
	_, err = s.Compose(s.Context(), "g", []checkpoint.Object{written, written}, options{Tag: tag})
	s.want(err, nil)
	for name, content := range map[string]string{"f": "one", "g": "oneone"} {
		obj, err := s.Stat(s.Context(), name)
		s.want(err, nil)
		if obj.Tag != "" && obj.Tag != tag || obj.CRC32C != 0 && obj.CRC32C != checksum(content).CRC32C {
			s.Errorf("%s is described as %+v", name, obj)
		}
	}
}

func clearRemovesOnlyItsPrefix(s store) {
	clearer, ok := s.Bucket.(checkpoint.Clearer)
	if !ok {
		s.Skip("the store is no Clearer")
	}
	for _, name := range []string{"job/1/a", "job/1/a", "job/1/b/c", "job/10/a"} {
		s.put(name, name)
	}
	s.want(clearer.Clear(s.Context(), "job/1/"), nil)
	s.want(clearer.Clear(s.Context(), "job/1/"), nil)
	s.lists("", "job/10/a")
}

func failedWriteLeavesNothing(s store) {
	_, err := s.write("f", "one", options{Want: checksum("two"), Scratch: "scratch/"})
	s.want(err, checkpoint.ErrChecksum)
	broken := errors.New("broken")
	_, err = s.Write(s.Context(), "f", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), options{})
	s.want(err, broken)
	s.lists("")
}

func oneOfManyCreatorsWins(s store) {
	var wins atomic.Int32
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if _, err := s.write("d/f", fmt.Sprint(i), options{IfVersion: checkpoint.Absent}); err == nil {
				wins.Add(1)
			}
		})
	}
	wg.Wait()
	if wins.Load() != 1 {
		s.Errorf("%d writers won", wins.Load())
	}
}

func listFindsNamesByPrefix(s store) {
	s.lists("")
	for _, name := range []string{"job/1/a", "job/1/b/c", "job/10/a", "jobs", "other"} {
		s.put(name, name)
	}
	s.lists("job/1/", "job/1/a", "job/1/b/c")
	s.lists("job/1", "job/1/a", "job/1/b/c", "job/10/a")
	s.lists("job/2/")
	for obj, err := range s.List(s.Context(), "job") {
		s.want(err, nil)
		if got, err := s.read(obj, 0); err != nil || got != obj.Name {
			s.Errorf("listed %s reads %q, %v", obj.Name, got, err)
		}
		s.want(s.Delete(s.Context(), obj.Name), nil)
	}
	s.lists("", "other")
}

func serveOffersRangesUnderAnyName(s store) {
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
}
