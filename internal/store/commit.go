package store

import "context"

// A Commit is a job's progress as of one boundary.
type Commit struct {
	Advanced     bool // units were finished, which forgives earlier errors and crashes
	Done, Failed int64

	writes []write
}

// A write is one command on a key of the job.
type write struct {
	command, lifetime, name string
	values                  []any
	valueWeight             int // set if the values only add to a set, so that they can go in parts
}

// How long a key of a job's progress lives.
const (
	untilEnd    = "work"
	untilExpiry = "report"
)

func (c *Commit) write(command, lifetime, name string, values ...any) {
	c.writes = append(c.writes, write{command, lifetime, name, values, 0})
}

func (c *Commit) add(command, lifetime, name string, valueWeight int, values []any) {
	if len(values) > 0 {
		c.writes = append(c.writes, write{command, lifetime, name, values, valueWeight})
	}
}

// SaveStep writes what readers see of a step.
func (c *Commit) SaveStep(step *Step) {
	c.write("HSET", untilExpiry, "steps", step.Name, encode(step))
}

// SaveState writes something that only a resume needs, such as a cursor.
func (c *Commit) SaveState(name string, state []byte) {
	c.write("HSET", untilEnd, "state", name, state)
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
	args := []any{held.ID, held.Claim, seq, c.Advanced, c.Done, c.Failed}
	for _, w := range c.writes {
		args = append(append(args, w.command, w.lifetime, w.name, len(w.values)), w.values...)
	}
	r, err := replyOf(p.runDurably(ctx, commitScript, args...))
	if err != nil {
		return Committed{}, err
	}
	return Committed{Action(r.text(0)), r.bool(1)}, nil
}
