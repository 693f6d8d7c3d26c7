package monitor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const maxFileSize = 1 << 20

// LoadRules reads a YAML file that maps each rule's name to its fields: when, queue, kind, percent,
// longer_than, more_than and window. An error names the file, the line and the cause.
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

type rule struct {
	When       Condition     `yaml:"when"`
	Queue      string        `yaml:"queue"`
	Kind       string        `yaml:"kind"`
	Percent    percent       `yaml:"percent"`
	LongerThan time.Duration `yaml:"longer_than"`
	MoreThan   int64         `yaml:"more_than"`
	Window     time.Duration `yaml:"window"`
}

func parseRules(text []byte) (rules []Rule, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var fields, another map[string]rule
	if err := decoder.Decode(&fields); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := decoder.Decode(&another); len(another) > 0 || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it has a second YAML document: put all rules in one")
	}
	if len(fields) == 0 {
		return nil, errors.New("it has no rules")
	}
	var document yaml.Node // for the order and the lines
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	for i, entries := 0, document.Content[0].Content; i < len(entries); i += 2 {
		f := fields[entries[i].Value]
		r := Rule{entries[i].Value, f.When, f.Queue, f.Kind, float64(f.Percent), f.LongerThan, f.MoreThan, f.Window}
		if _, err := r.complete(); err != nil {
			return nil, fmt.Errorf("line %d: %w", entries[i].Line, err)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// A percent may be written with its sign.
type percent float64

func (p *percent) UnmarshalYAML(node *yaml.Node) error {
	n, err := strconv.ParseFloat(strings.TrimRight(node.Value, "% "), 64)
	if err != nil {
		return fmt.Errorf("line %d: percent is %q, and must be a number such as 2.5", node.Line, node.Value)
	}
	*p = percent(n)
	return nil
}
