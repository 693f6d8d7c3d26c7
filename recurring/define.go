package recurring

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/tasks"
)

// A draft is a task on its way to Redis, where it is stored with the version of its kind that its arguments
// were written for.
type draft struct {
	Task
	args    json.RawMessage
	version int   // 0 until it is known
	misfit  error // why the arguments do not suit that version
}

// consult checks the arguments against the published kind, if there is one.
func (d *draft) consult(ctx context.Context, s *queue.Store) error {
	kind, err := s.Kind(ctx, d.Kind)
	if errors.Is(err, queue.ErrUnknownKind) {
		return nil
	}
	if err == nil {
		d.version, d.misfit = kind.Version, kind.CheckJSON(d.args)
	}
	return err
}

// keepIfStored accepts arguments that no longer suit their kind, if the same ones are stored already
// and the kind has since gained a version or a field.
func (d *draft) keepIfStored(ctx context.Context, s *queue.Store) error {
	if d.misfit == nil && d.version <= 1 {
		return nil
	}
	page, err := tasks.In(s.Keyspace).Task(ctx, d.Key)
	if errors.Is(err, tasks.ErrNoTask) {
		return nil
	} else if err != nil {
		return err
	}
	stored, _, _ := decode(page.Tasks[0]) // a damaged one matches nothing
	args, _ := stored.Args.(json.RawMessage)
	if stored.Kind != d.Kind || !bytes.Equal(args, d.args) {
		return nil
	}
	if stored.version == 0 && page.Tasks[0].Last == 0 && d.misfit != nil { // they never did suit it
		return nil
	}
	if stored.version < d.version || errors.Is(d.misfit, job.ErrMissingField) {
		d.version, d.misfit = stored.version, nil
	}
	return nil
}

func (d *draft) unsuited() error {
	return fmt.Errorf("args do not suit kind %q: %w", d.Kind, d.misfit)
}

// A definition is a task as it is stored.
type definition struct {
	Task
	Unchecked bool `json:"unchecked,omitzero"` // no worker had published its kind
}

func (d *draft) definition() string {
	t := definition{d.Task, d.version == 0}
	t.Kind, t.Args = job.StoredKind(t.Kind, d.version), d.args
	text, _ := json.Marshal(t) // check has encoded the arguments, and the rest is text and numbers
	return string(text)
}

func decode(stored tasks.Task) (Task, *Schedule, error) {
	var args json.RawMessage
	read := definition{Task: Task{Key: stored.Key, Args: &args}}
	err := json.Unmarshal([]byte(stored.Definition), &read)
	task := read.Task
	task.Args = args
	task.Kind, task.version = job.SplitKind(task.Kind)
	if read.Unchecked {
		task.version = 0
	}
	if err != nil {
		return task, nil, err
	}
	schedule, err := ParseSchedule(task.Schedule, task.TimeZone)
	return task, schedule, err
}
