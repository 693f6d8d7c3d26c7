package recurring

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/job"
)

// A Task enqueues a job at each time of a schedule.
type Task struct {
	// Key names the task among all those that share a Redis prefix.
	Key string `json:"key"`
	// Kind is the name given to worker.Define.
	Kind string `json:"kind"`
	// Args are the job's arguments: any value that encodes as JSON. In a task
	// read from a file or from Redis they are a [json.RawMessage].
	Args any `json:"args,omitempty"`
	// Queue overrides the kind's own queue.
	Queue string `json:"queue,omitempty"`
	// Schedule is a cron line or a phrase, as for [ParseSchedule].
	Schedule string `json:"schedule"`
	// TimeZone is an IANA name such as "Europe/Paris". The default is UTC.
	TimeZone string `json:"time_zone,omitempty"`
	// Missed says what becomes of times that pass while no worker runs. The
	// default is RunLatest.
	Missed Missed `json:"missed,omitempty"`
	// MaxMissed caps RunAll, which keeps the most recent times. The default
	// is 100 and the most is 1,000.
	MaxMissed int `json:"max_missed,omitempty"`
	// NoOverlap skips a time if the task's previous job has not ended.
	NoOverlap bool `json:"no_overlap,omitempty"`

	origin  string // "file:line", for a task that came from a file
	version int    // of the kind, for a task that came from Redis; 0 if it was never checked against one
}

// Missed is a policy for the times that passed while no worker was running.
type Missed string

const (
	RunLatest Missed = "latest" // one job, for the most recent time
	RunAll    Missed = "all"    // a job for each time, up to MaxMissed
	RunNone   Missed = "none"   // no job
)

const (
	defaultMaxMissed = 100
	maxMaxMissed     = 1000
)

// A fieldError names the field at fault, so that a file can point to its line.
type fieldError struct {
	field string
	error
}

func fieldErrorf(field, format string, args ...any) error {
	return fieldError{field, fmt.Errorf(format, args...)}
}

// check returns the task's arguments as JSON, or the first thing wrong with the task.
func (t Task) check() (json.RawMessage, error) {
	if err := cmp.Or(checkName("key", t.Key), checkName("kind", t.Kind)); err != nil {
		return nil, err
	}
	if t.Queue != "" {
		if err := checkName("queue", t.Queue); err != nil {
			return nil, err
		}
	}
	switch {
	case t.Missed != "" && t.Missed != RunLatest && t.Missed != RunAll && t.Missed != RunNone:
		return nil, fieldErrorf("missed", "missed is %q: it must be latest, all or none", t.Missed)
	case t.MaxMissed < 0 || t.MaxMissed > maxMaxMissed:
		return nil, fieldErrorf("max_missed", "max_missed is %d: it must be from 1 to %d", t.MaxMissed, maxMaxMissed)
	case t.MaxMissed != 0 && t.Missed != RunAll:
		return nil, fieldErrorf("max_missed", `max_missed has no effect unless missed is "all"`)
	case t.NoOverlap && t.Missed == RunAll:
		return nil, fieldErrorf("no_overlap", "no_overlap would skip all missed times but one: to run them in turn, limit the kind with worker.LimitPer instead")
	case t.Schedule == "":
		return nil, errors.New("schedule is missing")
	}
	args, err := t.encodeArgs()
	if err != nil {
		return nil, fieldError{"args", err}
	}
	if _, err := loadZone(t.TimeZone); err != nil {
		return nil, fieldError{"time_zone", err}
	}
	if _, err := ParseSchedule(t.Schedule, t.TimeZone); err != nil {
		return nil, fieldError{"schedule", err}
	}
	return args, nil
}

func checkName(field, name string) error {
	if name == "" {
		return fieldErrorf(field, "%s is missing", field)
	}
	if err := job.CheckName(field, name); err != nil {
		return fieldError{field, err}
	}
	return nil
}

func (t Task) encodeArgs() (json.RawMessage, error) {
	args, err := json.Marshal(t.Args)
	if err != nil {
		return nil, fmt.Errorf("args: %w", err)
	}
	// JSON writes this escape for bytes that are not UTF-8.
	if _, raw := t.Args.(json.RawMessage); !utf8.Valid(args) || !raw && strings.Contains(strings.ReplaceAll(string(args), `\\`, ""), `\ufffd`) {
		return nil, errors.New("args hold text that is not valid UTF-8: use []byte for other data")
	}
	if string(args) == "null" {
		return json.RawMessage("{}"), nil
	}
	if len(args) > job.MaxArgs {
		return nil, fmt.Errorf("args are %d bytes of JSON: the limit is %d", len(args), job.MaxArgs)
	}
	return args, nil
}

// fault says which task an error, if any, is about, and where it was declared.
func (t Task) fault(err error) error {
	if err == nil {
		return nil
	}
	if t.origin == "" {
		return fmt.Errorf("recurring task %.200q: %w", t.Key, err)
	}
	return fmt.Errorf("%s: task %.200q: %w", t.origin, t.Key, err)
}
