package tasks

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/job"
)

// taskSlice bounds the tasks that one script reads or writes, and the jobs of one firing.
const taskSlice = 100

// ErrNoTask means that no recurring task has a key.
var ErrNoTask = errors.New("no such task")

// A Task is a recurring task as Redis holds it.
type Task struct {
	Key        string `json:"-"`
	Definition string `json:"-"` // JSON, which package recurring owns

	Revision int64      `json:"rev"`
	Through  job.Millis `json:"through"` // times up to this one have been dealt with
	Next     job.Millis `json:"next"`    // when a worker should look at it again
	Paused   bool       `json:"paused"`
	Owner    string     `json:"owner"` // the name of its declaration, if any
	Last     job.Millis `json:"last"`  // the latest time that got a job
	LastJob  string     `json:"job"`
	Skipped  int64      `json:"skipped"` // times at which another job stood in the way
	Error    string     `json:"error"`   // why it cannot make jobs now
	Failed   job.Millis `json:"failed"`  // when it last could not

	LastSkipped job.Millis `json:"last_skipped"`
	SkipRun     int64      `json:"skip_run"` // how many were skipped in a row, up to that one
}

// SkippedInARow counts the times that were skipped since the task last made a job.
func (t Task) SkippedInARow() int64 {
	if t.LastSkipped <= t.Last {
		return 0
	}
	return t.SkipRun
}

// A storedTask is one as scripts reply with it.
type storedTask struct{ Key, State, Definition string }

func decode(stored []storedTask) ([]Task, error) {
	tasks := make([]Task, len(stored))
	for i, s := range stored {
		tasks[i] = Task{Key: s.Key, Definition: s.Definition}
		if err := json.Unmarshal([]byte(s.State), &tasks[i]); err != nil {
			return nil, fmt.Errorf("the state of recurring task %q: %w", s.Key, err)
		}
	}
	return tasks, nil
}
