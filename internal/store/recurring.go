package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

var (
	taskEditScript = link("task_edit")
	taskListScript = link("task_list")
	taskDueScript  = link("task_due")
	taskFireScript = link("task_fire")
)

// taskSlice bounds the tasks that one script reads or writes, and the jobs of one firing.
const taskSlice = 100

// ErrNoTask means that no recurring task has a key.
var ErrNoTask = errors.New("no such task")

// A Task is a recurring task as Redis holds it.
type Task struct {
	Key        string `json:"-"`
	Definition string `json:"-"` // JSON, which package recurring owns

	Revision int64  `json:"rev"`
	Through  Millis `json:"through"` // times up to this one have been dealt with
	Next     Millis `json:"next"`    // when a worker should look at it again
	Paused   bool   `json:"paused"`
	Owner    string `json:"owner"` // the name of its declaration, if any
	Last     Millis `json:"last"`  // the latest time that got a job
	LastJob  string `json:"job"`
	Skipped  int64  `json:"skipped"` // times at which another job stood in the way
	Error    string `json:"error"`   // why it cannot make jobs now
	Failed   Millis `json:"failed"`  // when it last could not
}

// home is the partition that holds all recurring tasks.
func (s *Store) home() *Partition { return s.Partitions[0] }

func tasksOf(r reply) ([]Task, error) {
	tasks := make([]Task, len(r))
	for i := range r {
		fields := r.list(i)
		tasks[i] = Task{Key: fields.text(0), Definition: fields.text(2)}
		if err := json.Unmarshal([]byte(fields.text(1)), &tasks[i]); err != nil {
			return nil, fmt.Errorf("the state of recurring task %q: %w", tasks[i].Key, err)
		}
	}
	return tasks, nil
}

// PutTask adds a task or replaces its definition.
func (s *Store) PutTask(ctx context.Context, key, definition string) error {
	return s.editTask(ctx, "put", key, definition)
}

// PauseTask stops a task from coming due.
func (s *Store) PauseTask(ctx context.Context, key string) error {
	return s.editTask(ctx, "pause", key)
}

// ResumeTask lets a paused task carry on from now.
func (s *Store) ResumeTask(ctx context.Context, key string) error {
	return s.editTask(ctx, "resume", key)
}

// RemoveTask removes a task, and succeeds if there is none: it may be the call's second copy.
func (s *Store) RemoveTask(ctx context.Context, key string) error {
	return s.home().run(ctx, taskEditScript, "remove", key).Err()
}

func (s *Store) editTask(ctx context.Context, args ...any) error {
	found, err := s.home().run(ctx, taskEditScript, args...).Bool()
	if err == nil && !found {
		return ErrNoTask
	}
	return err
}

// A TaskPage is some tasks in the order of their keys.
type TaskPage struct {
	Tasks []Task
	Total int
	Now   time.Time
}

// Task returns a page with one task.
func (s *Store) Task(ctx context.Context, key string) (TaskPage, error) {
	page, err := s.taskRange(ctx, "["+key, "["+key, 1)
	if err == nil && len(page.Tasks) == 0 {
		err = ErrNoTask
	}
	return page, err
}

// Tasks returns the first tasks whose keys follow after: fewer than limit only if there are no more.
func (s *Store) Tasks(ctx context.Context, after string, limit int) (TaskPage, error) {
	var tasks []Task
	for {
		page, err := s.taskRange(ctx, "("+after, "+", min(limit-len(tasks), taskSlice))
		if tasks = append(tasks, page.Tasks...); err != nil || len(page.Tasks) == 0 || len(tasks) == limit {
			page.Tasks = tasks
			return page, err
		}
		after = tasks[len(tasks)-1].Key
	}
}

func (s *Store) taskRange(ctx context.Context, from, to string, limit int) (TaskPage, error) {
	r, err := replyOf(s.home().run(ctx, taskListScript, from, to, limit))
	if err != nil {
		return TaskPage{}, err
	}
	tasks, err := tasksOf(r.list(2))
	return TaskPage{tasks, int(r.int(1)), time.UnixMilli(r.int(0))}, err
}

// DueTasks are tasks lent to one worker for a moment. All times are Redis's.
type DueTasks struct {
	Tasks   []Task
	Now     time.Time
	Watched time.Time // since when workers have been asking without a break
	Soonest time.Time // when to ask again; zero if no task is waiting
}

// DueTasks borrows some of the tasks that are due. Schedulers call it at least once a second.
func (s *Store) DueTasks(ctx context.Context) (DueTasks, error) {
	r, err := replyOf(s.home().run(ctx, taskDueScript))
	if err != nil {
		return DueTasks{}, err
	}
	tasks, err := tasksOf(r.list(3))
	return DueTasks{tasks, time.UnixMilli(r.int(0)), time.UnixMilli(r.int(1)), Millis(r.int(2)).Time()}, err
}

// A Firing moves a task on from one revision. It has no effect on any other.
type Firing struct {
	Key      string `json:"key"`
	Revision int64  `json:"rev"`
	Through  Millis `json:"through"`
	Next     Millis `json:"next"`
	Error    string `json:"error,omitzero"`
	Ticks    []tick `json:"ticks,omitempty"`

	payloads []any
	size     int
}

type tick struct {
	Time Millis `json:"time"`
	ID   string `json:"id"`
	Meta string `json:"meta"`
}

// Add gives the firing a placed job for a time.
func (f *Firing) Add(at time.Time, spec Spec) {
	f.Ticks = append(f.Ticks, tick{MillisAt(at), spec.ID, spec.Meta})
	f.payloads, f.size = append(f.payloads, spec.Payload), f.size+len(spec.Payload)
}

// Full reports whether the firing has as many jobs as one script should make.
func (f *Firing) Full() bool { return len(f.Ticks) >= taskSlice || f.size >= MaxArgs }

// Fire applies firings.
func (s *Store) Fire(ctx context.Context, firings []Firing) error {
	var args []any
	size := 0
	for i, f := range firings {
		args, size = append(append(args, encode(f)), f.payloads...), size+f.size
		if len(args) >= taskSlice || size >= MaxArgs || i == len(firings)-1 {
			if err := s.home().run(ctx, taskFireScript, args...).Err(); err != nil {
				return err
			}
			args, size = nil, 0
		}
	}
	return nil
}
