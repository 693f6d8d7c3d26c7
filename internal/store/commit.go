package store

import "context"

// A Commit is a job's progress as of one boundary.
type Commit struct {
	Advanced     bool // units were finished, which forgives earlier errors and crashes
	Done, Failed int64

	writes []any
}

// How long a key of a job's progress lives.
const (
	untilEnd    = "work"
	untilExpiry = "report"
)

func (c *Commit) write(command, lifetime, name string, values ...any) {
	c.writes = append(append(c.writes, command, lifetime, name, len(values)), values...)
}

// SaveStep writes what readers see of a step.
func (c *Commit) SaveStep(step *Step) {
	c.write("HSET", untilExpiry, "steps", step.Name, encode(step))
}

// SaveState writes something that only a resume needs, such as a cursor.
func (c *Commit) SaveState(name string, state []byte) {
	c.write("HSET", untilEnd, "state", name, state)
}

// AddRowErrors adds to a step's report.
func (c *Commit) AddRowErrors(step string, errs []RowError) {
	values := make([]any, 0, 2*len(errs))
	for _, e := range errs {
		values = append(values, e.Row*MaxRowErrors+int64(e.Index), encode(e))
	}
	c.write("ZADD", untilExpiry, "errors:"+step, values...)
}

// ClearRowErrors empties a step's report.
func (c *Commit) ClearRowErrors(step string) {
	c.write("ZREMRANGEBYRANK", "", "errors:"+step, 0, -1)
}

// AddLeftover names something outside Redis that must be removed once the job no longer needs it.
func (c *Commit) AddLeftover(leftover string) {
	c.write("SADD", "", "leftovers", leftover)
}

// Spawn starts children of a step. Each must have been placed.
func (c *Commit) Spawn(step string, children []Spec) {
	values := make([]any, 0, 3*len(children))
	for _, child := range children {
		values = append(values, child.ID, child.Meta, child.Payload)
	}
	c.write("SPAWN", "", step, values...)
}

// Committed is the answer to a commit.
type Committed struct {
	Request Action // nothing, Pause, Cancel, Delete, or Lost if the commit was refused
	Chores  bool
}

var commitScript = link("commit")

// Commit applies the seq-th commit of a claim, counting from 1. After an error it can be sent again.
func (p *Partition) Commit(ctx context.Context, held Held, seq int64, c *Commit) (Committed, error) {
	args := append([]any{held.ID, held.Claim, seq, c.Advanced, c.Done, c.Failed}, c.writes...)
	r, err := replyOf(p.runDurably(ctx, commitScript, args...))
	if err != nil {
		return Committed{}, err
	}
	return Committed{Action(r.text(0)), r.bool(1)}, nil
}
