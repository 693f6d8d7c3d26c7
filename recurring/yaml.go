package recurring

import (
	"encoding/json"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

const maxDepth = 100

// A lineError is a fault at a line of the file being read.
type lineError struct {
	line int
	error
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return lineError{node.Line, fmt.Errorf(format, args...)}
}

// A walker reads YAML nodes. Decoding them into Go values instead would lose
// their lines, and rewrite dates and long numbers on the way to JSON.
type walker struct {
	budget int // bytes left to visit, since aliases can multiply a small file
}

type entry struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func (w *walker) visit(node *yaml.Node, depth int) error {
	w.budget -= 2 + len(node.Value)
	if w.budget < 0 {
		return errorAt(node, "aliases expand the file past %d MiB", 2*maxFileSize>>20)
	}
	if depth > maxDepth {
		return errorAt(node, "nested more than %d deep", maxDepth)
	}
	return nil
}

// entries returns a mapping's own entries, then those it merges in with "<<".
func (w *walker) entries(node *yaml.Node, depth int) ([]entry, error) {
	node = resolve(node)
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, "only a mapping can be merged with <<")
	}
	var entries []entry
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := resolve(node.Content[i]), node.Content[i+1]
		if err := w.visit(key, depth); err != nil {
			return nil, err
		}
		switch first, duplicate := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, errorAt(key, "a key must be text")
		case duplicate:
			return nil, errorAt(key, "duplicate key %.200q: it is first on line %d", key.Value, first)
		case key.ShortTag() != "!!merge":
			entries = append(entries, entry{key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		lines[key.Value] = key.Line
	}
	for _, source := range merged {
		if err := w.visit(source, depth); err != nil {
			return nil, err
		}
		inherited, err := w.entries(source, depth+1)
		if err != nil {
			return nil, err
		}
		for _, e := range inherited {
			if _, overridden := lines[e.key.Value]; !overridden {
				entries, lines[e.key.Value] = append(entries, e), e.key.Line
			}
		}
	}
	return entries, nil
}

func (w *walker) appendJSON(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	node = resolve(node)
	err := w.visit(node, depth)
	if err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range node.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out, err = w.appendJSON(out, item, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case yaml.MappingNode:
		entries, err := w.entries(node, depth)
		if err != nil {
			return nil, err
		}
		out = append(out, '{')
		for i, e := range entries {
			if i > 0 {
				out = append(out, ',')
			}
			key, _ := json.Marshal(e.key.Value)
			out, err = w.appendJSON(append(append(out, key...), ':'), e.value, depth+1)
			if err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	default:
		scalar, err := scalarJSON(node)
		return append(out, scalar...), err
	}
}

var leadingZero = regexp.MustCompile(`^[-+]?0\d+$`)

func scalarJSON(node *yaml.Node) ([]byte, error) {
	switch node.ShortTag() {
	case "!!str", "!!timestamp":
		return json.Marshal(node.Value)
	case "!!int", "!!float":
		if leadingZero.MatchString(node.Value) {
			return nil, errorAt(node, "%.200s could be octal, decimal or text: put it in quotes or drop the leading zero", node.Value)
		}
		if json.Valid([]byte(node.Value)) {
			return []byte(node.Value), nil
		}
	}
	var value any
	if node.Decode(&value) == nil {
		if out, err := json.Marshal(value); err == nil {
			return out, nil
		}
	}
	return nil, errorAt(node, "%.200q has no JSON form: put it in quotes", node.Value)
}
