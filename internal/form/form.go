// Package form makes a form from the outline of a kind's arguments, and JSON from what is typed in it.
//
// It guesses at nothing. An input that is left blank is absent, and one that is meant to be empty says so.
package form

import (
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/codec"
)

// A Form is the inputs for one type.
type Form struct {
	Inputs []*Input
	whole  *field
}

// A field is a struct whose own fields are spelled out, or else an input.
type field struct {
	name   string
	fields []*field
	input  *Input
}

// An Input is what a person fills in for one field.
type Input struct {
	Name     string // in the form
	Label    string
	Control  Control
	Hint     string
	Example  string
	Required bool
	Secret   bool

	// EmptyLabel is that of a box which makes the value empty rather than absent, if those differ.
	EmptyLabel string

	// What was sent, and what is wrong with it.
	Text    string
	Empty   bool
	Problem string
	Retype  bool // it is secret, so its Text has been dropped

	path      []string
	emptyJSON string
	read      reader
}

// A Control is how an input is shown.
type Control string

// The controls.
const (
	Line   Control = "line"
	Lines  Control = "lines"
	Choice Control = "choice" // between "true" and "false"
)

// maxDepth is how deep structs are spelled out.
const maxDepth = 4

// New returns an empty form. Secret are the names of fields, at any depth, that must not be shown.
func New(outline codec.Outline, secret []string) *Form {
	b := builder{outline: outline, secret: secret}
	whole := b.field(codec.Member{Required: true}, nil)
	return &Form{b.inputs, whole}
}

type builder struct {
	outline codec.Outline
	secret  []string
	inputs  []*Input
}

// field spells a struct out only if it is required, since blank inputs could not say whether it is there.
func (b *builder) field(m codec.Member, path []string) *field {
	f, part := &field{name: m.Name}, b.outline.Part(m.Part)
	if part.Type != codec.StructPart || !m.Required || len(path) > maxDepth {
		f.input = b.input(m, path)
		b.inputs = append(b.inputs, f.input)
		return f
	}
	for _, inner := range part.Members {
		f.fields = append(f.fields, b.field(inner, slices.Concat(path, []string{inner.Name})))
	}
	return f
}

func (b *builder) input(m codec.Member, path []string) *Input {
	in := &Input{Name: "args", Label: strings.Join(path, "."), Required: m.Required, path: path}
	for _, name := range path {
		in.Name += "/" + url.PathEscape(name)
	}
	if path == nil {
		in.Label = "arguments"
	}
	in.Secret = slices.ContainsFunc(path, b.isSecret) || b.holdsSecret(m.Part, map[int]bool{})

	part := b.outline.Part(m.Part)
	single, isSingle := syntaxOf(part)
	element, isList := syntaxOf(b.outline.Part(part.Element))
	switch {
	case isSingle:
		in.Control, in.Hint, in.read = Line, single.hint, single.read
		if part.Type == "bool" {
			in.Control, in.Hint = Choice, ""
		}
		if single.mayBeEmpty && (m.Required || part.Null) {
			in.EmptyLabel, in.emptyJSON = "Empty text", `""`
		}
	case part.Type == codec.ListPart && isList:
		in.Control, in.Hint, in.read = Lines, "One on each line: "+element.hint, eachLine(element.read)
		if part.Length == nil {
			in.EmptyLabel, in.emptyJSON = "Empty list", "[]"
		}
	default:
		in.Control, in.Hint, in.read = Lines, "JSON", readJSON
		in.Example = b.example(m.Part)
	}
	if m.Quoted {
		in.read, in.emptyJSON = quoted(in.read), quote(in.emptyJSON)
	}
	return in
}

func (b *builder) example(index int) string {
	switch part := b.outline.Part(index); part.Type {
	case codec.OpaquePart:
		return ""
	case codec.ListPart:
		return "[" + string(b.outline.ExampleOf(part.Element)) + "]"
	case codec.MapPart:
		key := `"name"`
		if part.Key != "" {
			key = `"1"`
		}
		return "{" + key + ":" + string(b.outline.ExampleOf(part.Element)) + "}"
	}
	return string(b.outline.ExampleOf(index))
}

func (b *builder) isSecret(name string) bool { return slices.Contains(b.secret, name) }

// holdsSecret reports whether a part has a secret field somewhere inside.
func (b *builder) holdsSecret(index int, seen map[int]bool) bool {
	if seen[index] {
		return false
	}
	seen[index] = true
	part := b.outline.Part(index)
	if part.Type == codec.ListPart || part.Type == codec.MapPart {
		return b.holdsSecret(part.Element, seen)
	}
	return slices.ContainsFunc(part.Members, func(m codec.Member) bool { return b.isSecret(m.Name) || b.holdsSecret(m.Part, seen) })
}
