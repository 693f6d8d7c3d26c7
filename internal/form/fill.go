package form

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/codec"
)

// Fill takes what was sent, and returns it as JSON. An input that cannot be read gets a Problem, and is left out.
func (f *Form) Fill(sent url.Values) []byte {
	text := f.whole.fill(sent)
	for _, in := range f.Inputs {
		if in.Secret {
			in.Text, in.Retype = "", in.Text != ""
		}
	}
	return []byte(text)
}

// fill returns "" for a field that is absent.
func (f *field) fill(sent url.Values) string {
	if in := f.input; in != nil {
		in.Text, in.Empty = sent.Get(in.Name), in.EmptyLabel != "" && sent.Has(in.EmptyName())
		value, err := in.value()
		if err != nil {
			in.Problem = err.Error()
			return ""
		}
		return value
	}
	var members []string
	for _, inner := range f.fields {
		if value := inner.fill(sent); value != "" {
			members = append(members, quote(inner.name)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// EmptyName is the name in the form of the input's box.
func (in *Input) EmptyName() string { return "empty/" + in.Name }

func (in *Input) value() (string, error) {
	switch {
	case !utf8.ValidString(in.Text):
		return "", errors.New("it is not UTF-8")
	case in.Empty && in.Text != "":
		return "", fmt.Errorf("it has a value, and “%s” is ticked: keep one of the two", in.EmptyLabel)
	case in.Empty:
		return in.emptyJSON, nil
	case in.Text != "":
		return in.read(in.Text)
	case in.Required && in.EmptyLabel != "":
		return "", fmt.Errorf("it is required: fill it in, or tick “%s”", in.EmptyLabel)
	case in.Required:
		return "", errors.New("it is required")
	}
	return "", nil
}

// Blame gives each problem of the JSON to its input, unless that has one, and returns those that belong to none.
func (f *Form) Blame(problems codec.Problems) (others codec.Problems) {
	for _, p := range problems {
		switch in := f.inputAt(p.Path); {
		case in == nil:
			others = append(others, p)
		case in.Problem != "":
		case len(p.Path) == len(in.path):
			in.Problem = p.Err.Error()
		case in.Secret: // the path may be of names that were typed
			in.Problem = "inside it, " + p.Err.Error()
		default:
			in.Problem = codec.Problem{Path: p.Path[len(in.path):], Err: p.Err}.Error()
		}
	}
	return others
}

// inputAt returns the input for a field, or for one that holds it, or nil.
func (f *Form) inputAt(path []string) *Input {
	for _, in := range f.Inputs {
		if len(path) >= len(in.path) && slices.Equal(path[:len(in.path)], in.path) {
			return in
		}
	}
	return nil
}

// FirstAtFault returns the first input that has a problem, or nil.
func (f *Form) FirstAtFault() *Input {
	for _, in := range f.Inputs {
		if in.Problem != "" {
			return in
		}
	}
	return nil
}
