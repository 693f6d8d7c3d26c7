package progress

import (
	"context"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// A Report is a job's progress as of its last commit. It holds no arguments and no errors, so it can be
// shown to a customer. [worker.Client.Status] says why a job failed.
type Report struct {
	State  worker.State `json:"state"`
	Done   int64        `json:"done"`   // rows, of the loop that has the most or else of all children
	Failed int64        `json:"failed"` // rows, over all loops and children
	Steps  []Step       `json:"steps"`  // those that have begun, in order
}

// A Step is the progress of one named loop or step.
type Step struct {
	Name     string `json:"name"`
	Finished bool   `json:"finished"`
	Done     int64  `json:"done"`
	Failed   int64  `json:"failed"`
	Errors   int64  `json:"errors"` // lines in the report; a failed row may have several

	// Position and Total are in the source's own measure: bytes of a file, items of a slice, children
	// that have ended. Total is 0 if it is not known.
	Position int64 `json:"position"`
	Total    int64 `json:"total"`

	Elapsed  time.Duration `json:"elapsed"`           // over all runs
	Rate     float64       `json:"rate"`              // rows a second; 0 if the step is unfinished and not moving
	TimeLeft time.Duration `json:"time_left"`         // 0 if it is not known, or the step is not moving
	Updated  time.Time     `json:"updated"`           // the last commit
	Children *Joined       `json:"children,omitzero"` // for a fan-out

	// Omissions are the columns and titles of a file that the loop passed over. About 32 KiB of them
	// are kept, and MoreOmissions says that there were others.
	Omissions     []Omission `json:"omissions,omitzero"`
	MoreOmissions bool       `json:"more_omissions,omitzero"`
}

// Fraction is how much of the step is done, from 0 to 1. It is 0 while the total is not known.
func (s Step) Fraction() float64 {
	switch {
	case s.Finished:
		return 1
	case s.Total <= 0 || s.Position <= 0:
		return 0
	}
	return min(float64(s.Position)/float64(s.Total), 1)
}

// Current returns the step that the job is in or, if all have finished, the last. Before the job's
// first commit it returns the zero Step.
func (r *Report) Current() (current Step) {
	for _, current = range r.Steps {
		if !current.Finished {
			break
		}
	}
	return current
}

// Read returns a job's progress.
func Read(ctx context.Context, client *worker.Client, id string) (*Report, error) {
	job, stored, err := saved.Read(ctx, bridge.Store(client), id)
	if err != nil {
		return nil, err
	}
	steps, err := stored.Steps(ctx)
	if err != nil {
		return nil, err
	}
	pace, err := paceOf(ctx, bridge.Store(client), job)
	if err != nil {
		return nil, err
	}
	done, failed := saved.CountRows(steps)
	report := &Report{State: worker.State(job.State), Done: max(done, job.ChildDone), Failed: failed + job.ChildFailed, Steps: []Step{}}
	for _, s := range steps {
		step := Step{
			Name: s.Name, Finished: s.Finished, Done: s.Done, Failed: s.Failed, Errors: s.Errors,
			Position: s.Position, Total: s.Size, Elapsed: s.Elapsed.Duration(), Updated: s.Saved.Time(),
		}
		if s.Sort == saved.SortFanOut {
			if err := step.countChildren(ctx, stored, s, report.State); err != nil {
				return nil, err
			}
		}
		if s.Version != "" {
			if err := step.readOmissions(ctx, stored); err != nil {
				return nil, err
			}
		}
		step.estimate(pace.isMoving(s, step))
		report.Steps = append(report.Steps, step)
	}
	return report, nil
}

// countChildren measures a fan-out by its children's ends, over time that includes the parent's wait.
func (s *Step) countChildren(ctx context.Context, stored saved.Progress, record saved.Step, state worker.State) error {
	joined, err := stored.Joined(ctx, &record)
	s.Children, s.Done = new(Joined(joined)), joined.Ended()
	s.Position, s.Total = s.Done, record.Spawned
	if record.Position > 0 && record.Size > record.Position { // more are to come
		s.Total = int64(min(float64(record.Spawned)*float64(record.Size)/float64(record.Position), 1<<62))
	}
	s.Elapsed = s.Updated.Sub(record.Began.Time())
	if !s.Finished && !state.Ended() {
		s.Elapsed = time.Since(record.Began.Time())
	}
	return err
}

func (s *Step) estimate(moving bool) {
	if s.Elapsed > 0 && (moving || s.Finished) {
		s.Rate = float64(s.Done+s.Failed) / s.Elapsed.Seconds()
	}
	if f := s.Fraction(); f > 0 && moving {
		s.TimeLeft = time.Duration(min(float64(s.Elapsed)*(1-f)/f, 1<<62)).Round(time.Millisecond)
	}
}
