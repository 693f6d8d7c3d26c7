// Package buckettest checks that a [checkpoint.Bucket] keeps the promises on which imports and exports
// rely. Call [Run] from the tests of a store of your own.
package buckettest

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
)

// Run runs every case as a subtest. Each call of open must give an empty bucket, such as a new prefix.
// The largest case stores about 50 MB. What the cases write is left for the caller to remove.
func Run(t *testing.T, open func(*testing.T) checkpoint.Bucket) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(store{t, open(t)}) })
	}
}

type options = checkpoint.WriteOptions

// store is a bucket under test, with helpers that fail the test.
type store struct {
	*testing.T
	checkpoint.Bucket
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
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.Fatalf("prefix %q lists %q, want %q", prefix, got, want)
	}
}

func checksum(content string) *checkpoint.Checksum {
	var sum checkpoint.Checksum
	_, _ = io.WriteString(&sum, content)
	return &sum
}
