package codec

import (
	"errors"
	"fmt"
	"strings"
)

// A Problem is one thing wrong with JSON that a person wrote.
type Problem struct {
	// Path names the field, from the outermost, and is empty for the whole. It leaves out indexes and a map's
	// keys, which are values.
	Path []string
	Err  error
}

var (
	errNoValue = errors.New("give it a value, even if that is a zero one")
	errMissing = fmt.Errorf("it is missing: %w", errNoValue)
	errNull    = fmt.Errorf("it holds a null: %w", errNoValue)
)

// Missing reports whether the field is a required one that was left out, or is null.
func (p Problem) Missing() bool { return errors.Is(p.Err, errNoValue) }

// Field returns the path as a dotted name.
func (p Problem) Field() string { return strings.Join(p.Path, ".") }

func (p Problem) Error() string {
	if len(p.Path) == 0 {
		return p.Err.Error()
	}
	return fmt.Sprintf("field %.200q: %v", p.Field(), p.Err)
}

func (p Problem) Unwrap() error { return p.Err }

// maxProblems is where a check stops.
const maxProblems = 20

// Problems are all that a check found, and an error if there are any.
type Problems []Problem

// Err returns nil if there are no problems.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

func (ps Problems) Error() string {
	texts := make([]string, len(ps))
	for i, p := range ps {
		texts[i] = p.Error()
	}
	return strings.Join(texts, "; ")
}

func (ps Problems) Unwrap() []error {
	errs := make([]error, len(ps))
	for i, p := range ps {
		errs[i] = p
	}
	return errs
}

// ProblemsIn returns those that an error wraps, or else the error as one problem with the whole.
func ProblemsIn(err error) Problems {
	if ps, ok := errors.AsType[Problems](err); ok {
		return ps
	}
	return Problems{{Err: err}}
}
