package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// A node is a JSON value that keeps its members' order, repeats and spelling.
type node struct {
	name     string // as a member of an object
	key      string // that name as it was written
	text     string // a scalar as it was written, or else "{}" or "[]"
	children []*node
}

func parse(text string) (*node, error) {
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); bad {
		return nil, fmt.Errorf("they are not JSON, from byte %d on", syntax.Offset)
	}
	// The decoder reads a Buffer in place, and makes a larger one of its own for any other reader.
	return readNode(jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}

func readNode(d *jsontext.Decoder) (*node, error) {
	n := new(node)
	switch d.PeekKind() {
	case '{':
		n.text = "{}"
	case '[':
		n.text = "[]"
	default:
		scalar, err := d.ReadValue()
		n.text = string(scalar)
		return n, err
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	for d.PeekKind() != jsontext.Kind(n.text[1]) {
		child, err := readChild(d, n.isObject())
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	_, err := d.ReadToken()
	return n, err
}

func readChild(d *jsontext.Decoder, named bool) (*node, error) {
	child, err := readNode(d)
	if err != nil || !named {
		return child, err
	}
	key := child.text
	if child, err = readNode(d); err != nil {
		return nil, err
	}
	child.key, child.name = key, key[1:len(key)-1]
	if strings.Contains(key, `\`) {
		err = json.Unmarshal([]byte(key), &child.name)
	}
	return child, err
}

func (n *node) isObject() bool { return n.text == "{}" }
func (n *node) isArray() bool  { return n.text == "[]" }

// isZero reports whether n is what a Go zero value is written as. An object is, only if it is empty.
func (n *node) isZero() bool {
	switch n.text {
	case "null", "false", `""`, "{}", "[]", `"0001-01-01T00:00:00Z"`:
		return len(n.children) == 0
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(n.text), "e")
	return strings.Trim(mantissa, "-0.") == ""
}

// isRounded reports whether n is an integer that is no float of so many bits, either exactly or as Go writes one.
func (n *node) isRounded(bits int) bool {
	if !isInteger(n.text) {
		return false
	}
	f, _ := strconv.ParseFloat(n.text, bits)
	return n.text != strconv.FormatFloat(f, 'f', 0, bits) && n.text != strconv.FormatFloat(f, 'f', -1, bits)
}

// isInteger reports whether JSON that is a number has no fraction or exponent.
func isInteger(text string) bool { return strings.Trim(text, "-0123456789") == "" }

// sort names the kind of value that n is, for an error.
func (n *node) sort() string {
	switch n.text[0] {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "text"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "a null"
	}
	return "a number"
}

// keysOnly returns an object with the same keys, each of which holds true.
func (n *node) keysOnly() *node {
	keys := &node{text: "{}"}
	for _, member := range n.children {
		keys.children = append(keys.children, &node{key: member.key, text: "true"})
	}
	return keys
}

func (n *node) appendTo(text []byte) []byte {
	if len(n.children) == 0 {
		return append(text, n.text...)
	}
	text = append(text, n.text[0])
	for i, child := range n.children {
		if i > 0 {
			text = append(text, ',')
		}
		if n.isObject() {
			text = append(append(text, child.key...), ':')
		}
		text = child.appendTo(text)
	}
	return append(text, n.text[1])
}
