package script

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Constants are what scripts read as go.Name: texts, numbers, booleans, and slices or maps of those.
type Constants map[string]any

// A Set is one package's Lua.
type Set struct {
	name      string
	files     fs.FS
	constants Constants
	base      *Set
	links     []func() (*Program, error)
}

// NewSet takes a package's scripts and its folder lib. They also get the libraries and constants of base.
func NewSet(name string, files fs.FS, base *Set, constants Constants) *Set {
	return &Set{name: name, files: files, constants: constants, base: base}
}

// Slice bounds the jobs that one step of a script moves, so that none holds Redis for long.
const Slice = 200

//go:embed *.lua lib
var files embed.FS

// Lua is the Set that every other builds on.
var Lua = NewSet("script", files, nil, Constants{"Slice": Slice, "Format": Format, "MaxValues": MaxValues, "EscapedBrace": escapedBrace})

// Programs links all the set's scripts, which otherwise happens when each is first called.
func (s *Set) Programs() (programs []*Program, err error) {
	for _, link := range s.links {
		program, err := link()
		if err != nil {
			return nil, err
		}
		programs = append(programs, program)
	}
	return programs, nil
}

// read returns the lines of a file, from the nearest set that has it.
func (s *Set) read(path string) ([]Line, error) {
	if s == nil {
		return nil, fmt.Errorf("there is no %s", path)
	}
	text, err := fs.ReadFile(s.files, path)
	if err != nil {
		return s.base.read(path)
	}
	return linesOf(s.name+"/"+path, string(text)), nil
}

// constant returns the Lua for a value, from the nearest set that has it.
func (s *Set) constant(name string) (text string, found bool) {
	if s == nil {
		return "", false
	}
	if value, ok := s.constants[name]; ok {
		return literal(reflect.ValueOf(value)), true
	}
	return s.base.constant(name)
}

// literal spells a value on one line, and always in the same way, since Redis knows a script by its digest.
func literal(v reflect.Value) string {
	var items []string
	switch v.Kind() {
	case reflect.Interface:
		return literal(v.Elem())
	case reflect.String:
		return quote(v.String())
	case reflect.Bool:
		return fmt.Sprint(v.Bool())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			items = append(items, literal(item))
		}
	case reflect.Map:
		entries := map[string]bool{}
		for key, item := range v.Seq2() {
			entries["["+literal(key)+"] = "+literal(item)] = true
		}
		items = slices.Sorted(maps.Keys(entries))
	default:
		return fmt.Sprint(v.Int())
	}
	return "{ " + strings.Join(items, ", ") + " }"
}

func quote(text string) string {
	quoted := []byte{'\''}
	for _, b := range []byte(text) {
		if b < ' ' || b == '\'' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\%03d`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}
