package recurring

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileSize = 16 << 20
	maxFaults   = 20
)

// Load reads the tasks of a recurring.yml, a mapping from each task's key to
// its fields. If anything is wrong it returns no tasks, and an error with the
// file, line and cause of each fault.
func Load(path string) ([]Task, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is [Load] for a file already in memory, such as an embedded one. The
// name appears in errors.
func Parse(name string, data []byte) ([]Task, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, maxFileSize>>20)
	}
	root, err := parseDocument(data)
	if err != nil {
		return nil, inFile(name, err)
	}
	w := walker{budget: 2 * maxFileSize}
	entries, err := w.entries(root, 0)
	if err != nil {
		return nil, inFile(name, err)
	}
	tasks := make([]Task, len(entries))
	var faults []error
	for i, e := range entries {
		tasks[i].Key, tasks[i].origin = e.key.Value, fmt.Sprintf("%s:%d", name, e.key.Line)
		if err := w.task(&tasks[i], e.value); err != nil {
			if at := (lineError{}); errors.As(err, &at) {
				tasks[i].origin = fmt.Sprintf("%s:%d", name, at.line)
			}
			faults = append(faults, tasks[i].fault(err))
			if len(faults) == maxFaults || w.budget < 0 {
				break
			}
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return tasks, nil
}

func inFile(name string, err error) error {
	if at := (lineError{}); errors.As(err, &at) {
		return fmt.Errorf("%s:%d: %w", name, at.line, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// parseDocument returns the mapping that is the whole of a file.
func parseDocument(data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			// More likely an accident than a wish to remove every task.
			return nil, errors.New("the file is empty: to declare no tasks, write {}")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(data, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, errorAt(&document, "a second YAML document starts here: put all tasks in one")
		case document.Content[0].Kind != yaml.MappingNode:
			return nil, errorAt(document.Content[0], `want each task's key, such as "nightly_report:", with its fields indented below`)
		default:
			root = document.Content[0]
		}
	}
}

var yamlFault = regexp.MustCompile(`^yaml: line (\d+): (.*)`)

// slips are common mistakes that the YAML parser reports obscurely.
var slips = []struct {
	line  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`(?m)^ *schedule: +(@|\*[ /])`), "in YAML, a schedule that starts with * or @ needs quotes around it"},
	{regexp.MustCompile(`(?m)^ *\t+[^\s#]`), "YAML is indented with spaces, not tabs"},
	{regexp.MustCompile(`(?m)^ *(\w+:)?\x{a0}`), "a no-break space stands where YAML needs a plain one"},
	{regexp.MustCompile("(?m)^```"), "a Markdown fence is not YAML: remove it"},
}

func syntaxError(data []byte, err error) error {
	for _, slip := range slips {
		if at := slip.line.FindIndex(data); at != nil {
			return lineError{1 + bytes.Count(data[:at[0]], []byte("\n")), errors.New(slip.cause)}
		}
	}
	m := yamlFault.FindStringSubmatch(err.Error())
	if m == nil {
		return fmt.Errorf("invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	line, _ := strconv.Atoi(m[1])
	return lineError{line, fmt.Errorf("invalid YAML: %s", m[2])}
}

// task fills in t from its fields, and checks it.
func (w *walker) task(t *Task, node *yaml.Node) error {
	if resolve(node).Kind != yaml.MappingNode {
		return errors.New("want its fields, such as kind and schedule, indented below it")
	}
	entries, err := w.entries(node, 0)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := w.field(t, e); err != nil {
			return err
		}
	}
	_, err = t.check()
	if fault := (fieldError{}); errors.As(err, &fault) {
		for _, e := range entries {
			if e.key.Value == fault.field {
				return lineError{e.key.Line, err}
			}
		}
	}
	return err
}

func (w *walker) field(t *Task, e entry) error {
	var target any
	want := "text"
	switch e.key.Value {
	case "kind":
		target = &t.Kind
	case "queue":
		target = &t.Queue
	case "schedule":
		target = &t.Schedule
	case "time_zone":
		target = &t.TimeZone
	case "missed":
		target = &t.Missed
	case "max_missed":
		t.MaxMissed, _ = strconv.Atoi(resolve(e.value).Value)
		if t.MaxMissed == 0 {
			return errorAt(e.key, "max_missed must be a whole number from 1 to %d", maxMaxMissed)
		}
		return nil
	case "no_overlap":
		target, want = &t.NoOverlap, "true or false"
	case "args":
		if isNull(e.value) {
			return nil
		}
		args, err := w.appendJSON(nil, e.value, 0)
		t.Args = json.RawMessage(args)
		return err
	default:
		return errorAt(e.key, "unknown field %.200q: the fields are kind, args, queue, schedule, time_zone, missed, max_missed and no_overlap", e.key.Value)
	}
	if value := resolve(e.value); value.Kind != yaml.ScalarNode || value.Decode(target) != nil {
		return errorAt(e.key, "%s must be %s", e.key.Value, want)
	}
	return nil
}
