package saved

import "slices"

// A Commit is a job's progress as of one boundary.
type Commit struct {
	Advanced     bool // units were finished, which forgives earlier errors and crashes
	Done, Failed int64

	steps  []Step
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
	if i := slices.IndexFunc(c.steps, func(s Step) bool { return s.Name == step.Name }); i >= 0 {
		c.steps[i] = *step
	} else {
		c.steps = append(c.steps, *step)
	}
}

// SaveState writes something that only a resume needs, such as a cursor.
func (c *Commit) SaveState(name string, state []byte) {
	c.write("HSET", untilEnd, "state", name, state)
}

// AddLeftover names something outside Redis that must be removed once the job no longer needs it.
func (c *Commit) AddLeftover(leftover string) {
	c.write("SADD", "", "leftovers", leftover)
}

// Append adds what a later commit writes, but not its counts.
func (c *Commit) Append(later *Commit) {
	c.Advanced = c.Advanced || later.Advanced
	c.writes = append(c.writes, later.writes...)
	for i := range later.steps {
		c.SaveStep(&later.steps[i])
	}
}

// Lasts reports whether the commit does something that still matters once its job has completed, other than
// to save steps.
func (c *Commit) Lasts() bool {
	return slices.ContainsFunc(c.writes, func(w write) bool {
		return w.lifetime != untilEnd && w.command != "HDEL" && w.command != "UNLINK"
	})
}
