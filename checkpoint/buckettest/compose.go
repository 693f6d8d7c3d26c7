package buckettest

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
)

func composeJoinsInOrder(s store) {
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
	_, err = s.Compose(s.Context(), "none", nil, options{})
	s.want(err, fs.ErrInvalid)
	if _, groups := s.Bucket.(checkpoint.Grouper); !groups {
		_, err = s.Compose(s.Context(), "too many", append(parts, joined), options{})
		s.want(err, fs.ErrInvalid)
	}
}

func composeKeepsItsConditions(s store) {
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
}

// Stores such as S3 take another path for objects of over 5 MiB, on which the same must hold.
func largeAndSmallObjectsJoin(s store) {
	large := strings.Repeat("0123456789a", 500_000)
	a, b := s.put("a", "small"), s.put("b", large)
	compose := func(opts options) (checkpoint.Object, error) {
		opts.Scratch = "scratch/"
		return s.Compose(s.Context(), "f", []checkpoint.Object{a, b, b, a}, opts)
	}
	old := s.put("f", "old")
	_, err := compose(options{IfVersion: checkpoint.Absent})
	s.want(err, checkpoint.ErrChanged)
	_, err = compose(options{Want: checksum(large + "small" + large + "small")})
	s.want(err, checkpoint.ErrChecksum)
	s.holds("f", "old")

	want := "small" + large + large + "small"
	_, err = compose(options{IfVersion: old.Version, Want: checksum(want)})
	s.want(err, nil)
	_, err = compose(options{IfVersion: old.Version})
	s.want(err, checkpoint.ErrChanged)
	s.holds("f", want)
	s.lists("", "a", "b", "f")
}

func groupsJoinInOrder(s store) {
	grouper, ok := s.Bucket.(checkpoint.Grouper)
	if !ok {
		s.Skip("the store is no Grouper")
	}
	var parts []checkpoint.Object
	want := ""
	for i := range 2 * checkpoint.MaxCompose {
		parts = append(parts, s.put(fmt.Sprint("part/", i), fmt.Sprintln(i)))
		want += fmt.Sprintln(i)
	}
	for len(parts) > 1 {
		groups := grouper.Group(parts)
		if len(groups) >= len(parts) || !slices.Equal(slices.Concat(groups...), parts) {
			s.Fatalf("%d sources are grouped as %v", len(parts), groups)
		}
		var joined []checkpoint.Object
		for i, group := range groups {
			part, err := s.Compose(s.Context(), fmt.Sprint("joined/", len(parts), "-", i), group, options{})
			s.want(err, nil)
			joined = append(joined, part)
		}
		parts = joined
	}
	s.holds(parts[0].Name, want)
}
