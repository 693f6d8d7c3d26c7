package codec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// Check refuses JSON that has a field which the type lacks, lacks one that it requires, or holds a value of
// another sort. Its error is a [Problems].
func (o Outline) Check(text string) error { return o.Problems(text, nil).Err() }

// Problems returns the first thing wrong with each field. It passes over the retired ones: see [NewArgs].
func (o Outline) Problems(text string, retired []string) Problems {
	tree, err := parse(text)
	if err != nil {
		return Problems{{Err: err}}
	}
	c := checker{outline: o}
	c.check(0, tree, retired)
	return c.found
}

type checker struct {
	outline Outline
	path    []string // of the field that is being checked
	found   Problems
}

var errAmbiguous = errors.New("it has one key twice, or text that is not Unicode")

// note takes nil for no problem.
func (c *checker) note(err error) {
	if err == nil || len(c.found) == maxProblems {
		return
	}
	if !slices.ContainsFunc(c.found, func(p Problem) bool { return slices.Equal(p.Path, c.path) }) {
		c.found = append(c.found, Problem{slices.Clone(c.path), err})
	}
}

func (c *checker) enter(name string) { c.path = append(c.path, name) }
func (c *checker) leave()            { c.path = c.path[:len(c.path)-1] }

func (c *checker) check(index int, n *node, retired retirements) {
	switch part := c.outline.Part(index); {
	case part.Type == StructPart && n.isObject():
		c.checkMembers(part.Members, n, retired)
	case part.Length != nil && n.isArray() && len(n.children) != *part.Length:
		c.note(fmt.Errorf("it holds a list of %d, and must hold one of %d", len(n.children), *part.Length))
	case part.Type == MapPart && n.isObject():
		c.note(part.checkKeys(n))
		fallthrough
	case part.Type == ListPart && n.isArray():
		for _, child := range n.children {
			c.check(part.Element, child, retired)
		}
	default:
		c.note(part.checkValue(n))
	}
}

func (c *checker) checkMembers(members []Member, object *node, retired retirements) {
	given := make([]bool, len(members))
	for _, child := range object.children {
		c.enter(child.name)
		switch i := slices.IndexFunc(members, func(m Member) bool { return m.Name == child.name }); {
		case slices.Contains(retired, child.name):
		case i < 0:
			c.note(errors.New("there is no such field"))
		case given[i]:
			c.note(errors.New("it is given twice"))
		default:
			given[i] = true
			c.checkMember(members[i], child, retired.inside(child.name))
		}
		c.leave()
	}
	for i, m := range members {
		if m.Required && !given[i] {
			c.enter(m.Name)
			c.note(errMissing)
			c.leave()
		}
	}
}

func (c *checker) checkMember(m Member, n *node, retired retirements) {
	switch part := c.outline.Part(m.Part); {
	case n.text == "null" && m.Required && !part.Null:
		c.note(errNull)
	case n.text == "null": // many languages write an optional field so when it is absent
	case m.Quoted:
		c.note(part.checkQuoted(n))
	default:
		c.check(m.Part, n, retired)
	}
}

// checkValue judges a value that the outline does not look inside.
func (p Part) checkValue(n *node) error {
	text, fits := n.appendTo(nil), false
	switch zero, isScalar := scalars[p.Type]; {
	case n.text == "null":
		fits = p.Null
	case !jsontext.Value(text).IsValid():
		return errAmbiguous
	case p.Type == "string" || p.Format == TextFormat:
		fits = text[0] == '"'
	case p.Type == "float64" && n.isRounded(64), p.Type == "float32" && n.isRounded(32):
		return fmt.Errorf("it holds an integer that a %s would round", p.Type)
	case isScalar:
		fits = readsAs(text, zero)
	default:
		fits = p.Type != StructPart && p.Type != MapPart && p.Type != ListPart
	}
	if !fits {
		return fmt.Errorf("it holds %s that cannot be read as %s", n.sort(), p.description())
	}
	return nil
}

func (p Part) description() string {
	if p.Format == DurationFormat {
		return "a duration in nanoseconds"
	}
	return cmp.Or(p.Format, p.Type)
}

func readsAs(text []byte, zero any) bool {
	_, err := readAs(text, zero)
	return err == nil
}

// readAs returns a pointer to a value of the same type as zero.
func readAs(text []byte, zero any) (any, error) {
	value := reflect.New(reflect.TypeOf(zero)).Interface()
	return value, json.Unmarshal(text, value)
}

func (p Part) checkKeys(object *node) error {
	if !jsontext.Value(object.keysOnly().appendTo(nil)).IsValid() {
		return errAmbiguous
	}
	zero, areIntegers := scalars[p.Key]
	for _, entry := range object.children {
		// Each integer has one spelling, or two keys could be one entry.
		if areIntegers && (entry.name == "-0" || !isInteger(entry.name) || !readsAs([]byte(entry.name), zero)) {
			return fmt.Errorf("it has a key that cannot be read as %s", p.Key)
		}
	}
	return nil
}

func (p Part) checkQuoted(n *node) error {
	var inside string
	if json.Unmarshal(n.appendTo(nil), &inside) != nil || inside != strings.TrimSpace(inside) {
		return fmt.Errorf("it holds %s, and must be a text with a %s in it", n.sort(), p.Type)
	}
	tree, err := parse(inside)
	if err != nil {
		return fmt.Errorf("it holds text that cannot be read as %s", p.Type)
	}
	return p.checkValue(tree)
}
