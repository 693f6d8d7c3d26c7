package monitor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// LoadRules reads a YAML file that maps each rule's name to its fields: when, queue, kind, percent,
// longer_than, at_least and window. An error names the file, the line and the cause.
func LoadRules(path string) ([]Rule, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = errors.New("it is larger than the limit of 1 MiB")
	}
	var rules []Rule
	if err == nil {
		rules, err = parseRules(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rules, nil
}

func parseRules(text []byte) (rules []Rule, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var another map[string]yaml.Node
	if err := decoder.Decode(&another); len(another) > 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it has a second YAML document: put all rules in one")
	}
	if len(document.Content) == 0 || len(document.Content[0].Content) == 0 {
		return nil, errors.New("it has no rules")
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: this is a list: give each rule a name, with its fields indented below it", top.Line)
	}
	lines := map[string]int{}
	for entry := range slices.Chunk(top.Content, 2) {
		name := entry[0]
		if first := lines[name.Value]; first > 0 {
			return nil, fmt.Errorf("line %d: the rule on line %d is also named %q", name.Line, first, name.Value)
		}
		lines[name.Value] = name.Line
		r, err := parseRule(name, entry[1])
		if err != nil {
			return nil, err
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func parseRule(name, body *yaml.Node) (Rule, error) {
	r := Rule{Name: name.Value}
	if body.Kind != yaml.MappingNode && body.Kind != yaml.AliasNode {
		return r, fmt.Errorf(`line %d: rule %q needs fields indented below it, such as "when: queue_wait"`, name.Line, r.Name)
	}
	var fields map[string]yaml.Node
	if err := body.Decode(&fields); err != nil {
		return r, err
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		node := fields[field]
		var value string
		err := node.Decode(&value)
		if err != nil || value == "" {
			err = fmt.Errorf("%s needs one value", field)
		} else {
			err = r.set(field, value)
		}
		if err != nil {
			return r, fmt.Errorf("line %d: rule %q: %w", node.Line, r.Name, err)
		}
	}
	if _, err := r.complete(); err != nil {
		return r, fmt.Errorf("line %d: %w", name.Line, err)
	}
	return r, nil
}

// set reads a value from its text, since YAML would take 010 for 8 and 2.5 for 2. It refuses a zero, which
// a Rule would take for the default.
func (r *Rule) set(field, value string) (err error) {
	var form string
	var zero bool
	switch field {
	case "when":
		r.When = Condition(value)
	case "queue":
		r.Queue = value
	case "kind":
		r.Kind = value
	case "percent":
		r.Percent, err = strconv.ParseFloat(strings.TrimRight(value, "% "), 64)
		form, zero = "a number above 0, such as 2.5", r.Percent == 0
	case "at_least":
		r.AtLeast, err = strconv.ParseInt(value, 10, 64)
		form, zero = "a whole number above 0", r.AtLeast == 0
	case "longer_than":
		r.LongerThan, err = time.ParseDuration(value)
		form, zero = durationForm, r.LongerThan == 0
	case "window":
		r.Window, err = time.ParseDuration(value)
		form, zero = durationForm, r.Window == 0
	default:
		return fmt.Errorf("there is no field %q: the fields are when, queue, kind, percent, longer_than, at_least and window", field)
	}
	if err != nil || zero {
		return fmt.Errorf("%s is %q, and must be %s", field, value, form)
	}
	return nil
}

const durationForm = "a time above 0, such as 90s, 5m or 24h"
