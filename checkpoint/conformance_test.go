package checkpoint_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/gcstest"
)

type options = checkpoint.WriteOptions

// store is a bucket under test, with helpers that fail the test.
type store struct {
	*testing.T
	checkpoint.Bucket
}

func eachStore(t *testing.T, test func(store)) {
	t.Run("dir", func(t *testing.T) { test(store{t, checkpoint.Dir(t.TempDir() + "/not/there/yet")}) })
	t.Run("gcs", func(t *testing.T) { test(store{t, gcstest.Start(t).Bucket}) })
}

func (s store) write(name, content string, opts options) (checkpoint.Object, error) {
	return s.Write(s.Context(), name, strings.NewReader(content), opts)
}

func (s store) put(name, content string) checkpoint.Object {
	s.Helper()
	obj, err := s.write(name, content, options{})
	s.want(err, nil)
	return obj
}

func (s store) read(obj checkpoint.Object, offset int64) (string, error) {
	r, err := s.Read(s.Context(), obj, offset)
	if err != nil {
		return "", err
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	return string(content), err
}

func (s store) want(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("error %v, want %v", err, want)
	}
}

func (s store) holds(name, want string) {
	s.Helper()
	obj, err := s.Stat(s.Context(), name)
	s.want(err, nil)
	if got, err := s.read(obj, 0); err != nil || got != want || obj.Size != int64(len(want)) {
		s.Fatalf("%s holds %.40q (size %d, error %v), want %.40q", name, got, obj.Size, err, want)
	}
}

func (s store) lists(prefix string, want ...string) {
	s.Helper()
	var got []string
	for obj, err := range s.List(s.Context(), prefix) {
		s.want(err, nil)
		got = append(got, obj.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.Fatalf("prefix %q lists %q, want %q", prefix, got, want)
	}
}

func checksum(content string) *checkpoint.Checksum {
	var sum checkpoint.Checksum
	_, _ = io.WriteString(&sum, content)
	return &sum
}

func TestObjectsReadBackFromAnyOffset(t *testing.T) {
	eachStore(t, func(s store) {
		obj := s.put("a b/社員 100%.csv", "0123456789")
		for offset, want := range map[int64]string{0: "0123456789", 7: "789", 10: "", 11: ""} {
			if got, err := s.read(obj, offset); err != nil || got != want {
				s.Errorf("from %d: %q, %v; want %q", offset, got, err, want)
			}
		}
		s.put("empty", "")
		s.holds("empty", "")
	})
}

func TestReadsArePinnedToTheirVersion(t *testing.T) {
	eachStore(t, func(s store) {
		old := s.put("f", "old")
		current := s.put("f", "new")
		_, err := s.read(old, 1)
		s.want(err, checkpoint.ErrChanged)
		s.want(s.Delete(s.Context(), "f"), nil)
		_, err = s.read(current, 0)
		s.want(err, checkpoint.ErrChanged)
	})
}

func TestMissingObjectsAndBadNamesAreTold(t *testing.T) {
	eachStore(t, func(s store) {
		_, err := s.Stat(s.Context(), "no/such")
		s.want(err, fs.ErrNotExist)
		s.want(s.Delete(s.Context(), "no/such"), nil)
		for _, name := range []string{"", ".", "../up", "/rooted", "a//b", "a/../b", "a/"} {
			_, err := s.write(name, "x", options{})
			s.want(err, fs.ErrInvalid)
		}
	})
}

func TestWritesKeepTheirConditions(t *testing.T) {
	eachStore(t, func(s store) {
		first, err := s.write("f", "one", options{IfVersion: checkpoint.Absent, Want: checksum("one")})
		s.want(err, nil)
		_, err = s.write("f", "two", options{IfVersion: checkpoint.Absent})
		s.want(err, checkpoint.ErrChanged)
		_, err = s.write("f", "two", options{IfVersion: first.Version})
		s.want(err, nil)
		_, err = s.write("f", "six", options{IfVersion: first.Version})
		s.want(err, checkpoint.ErrChanged)
		s.holds("f", "two")
	})
}

func TestFailedWriteLeavesNothing(t *testing.T) {
	eachStore(t, func(s store) {
		_, err := s.write("f", "one", options{Want: checksum("two"), Scratch: "scratch/"})
		s.want(err, checkpoint.ErrChecksum)
		broken := errors.New("broken")
		_, err = s.Write(s.Context(), "f", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), options{})
		s.want(err, broken)
		s.lists("")
	})
}

func TestOneOfManyCreatorsWins(t *testing.T) {
	eachStore(t, func(s store) {
		var wins atomic.Int32
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				if _, err := s.write("d/f", fmt.Sprint(i), options{IfVersion: checkpoint.Absent}); err == nil {
					wins.Add(1)
				}
			})
		}
		if wg.Wait(); wins.Load() != 1 {
			s.Errorf("%d writers won", wins.Load())
		}
	})
}

func TestComposeJoinsInOrder(t *testing.T) {
	eachStore(t, func(s store) {
		var parts []checkpoint.Object
		want := ""
		for i := range checkpoint.MaxCompose {
			content := strings.Repeat(fmt.Sprint(i), i*i)
			parts = append(parts, s.put(fmt.Sprint("part/", i), content))
			want += content
		}
		joined, err := s.Compose(s.Context(), "joined", parts, options{IfVersion: checkpoint.Absent, Want: checksum(want)})
		s.want(err, nil)
		_, err = s.Compose(s.Context(), "twice", []checkpoint.Object{joined, joined}, options{Want: checksum(want + want)})
		s.want(err, nil)
		s.holds("twice", want+want)
		_, err = s.Compose(s.Context(), "too many", append(parts, joined), options{})
		s.want(err, fs.ErrInvalid)
	})
}

func TestComposeKeepsItsConditions(t *testing.T) {
	eachStore(t, func(s store) {
		parts := []checkpoint.Object{s.put("a", "A"), s.put("b", "B")}
		compose := func(opts options) error {
			_, err := s.Compose(s.Context(), "f", parts, opts)
			return err
		}
		old := s.put("f", "older")
		s.put("f", "old")
		s.want(compose(options{IfVersion: checkpoint.Absent}), checkpoint.ErrChanged)
		s.want(compose(options{IfVersion: old.Version}), checkpoint.ErrChanged)
		s.want(compose(options{Want: checksum("BA")}), checkpoint.ErrChecksum)
		s.put("b", "C")
		s.want(compose(options{}), checkpoint.ErrChanged)
		s.want(s.Delete(s.Context(), "b"), nil)
		s.want(compose(options{}), checkpoint.ErrChanged)
		s.holds("f", "old")
	})
}

func TestListFindsNamesByPrefix(t *testing.T) {
	eachStore(t, func(s store) {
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
	})
}
