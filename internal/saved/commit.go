package saved

import (
	"context"
	"embed"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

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
	c.write("HSET", untilExpiry, "steps", step.Name, codec.EncodeOwn(step))
}

// SaveState writes something that only a resume needs, such as a cursor.
func (c *Commit) SaveState(name string, state []byte) {
	c.write("HSET", untilEnd, "state", name, state)
}

// AddLeftover names something outside Redis that must be removed once the job no longer needs it.
func (c *Commit) AddLeftover(leftover string) {
	c.write("SADD", "", "leftovers", leftover)
}

type commitRequest struct {
	job.Held
	Seq          int64
	Advanced     bool
	Done, Failed int64
	Writes       []sentWrite
}

type sentWrite struct {
	Command  string // of Redis, or one for children, such as [spawn]
	Registry string // the set that lists the key for removal, if any
	Name     string // of the key within the job, or of the step whose children they are
	Values   script.Span
}

// Committed is the answer to a commit.
type Committed struct {
	Request   job.Action // nothing, Pause, Cancel, Delete, or queue.Lost if the commit was refused
	FollowUps bool       // it left some
}

//go:embed *.lua
var files embed.FS

// Lua is the script of a commit.
var Lua = script.NewSet("saved", files, queue.Lua, script.Constants{"Spawn": spawn, "CancelChildren": cancelChildren, "LeaveChildren": leaveChildren})

var commitScript = script.New[commitRequest, Committed](Lua, "commit.lua")

// Send applies c as the seq-th commit of a claim, counting from 1. After an error it can be sent again.
func (c *Commit) Send(ctx context.Context, p *queue.Partition, held job.Held, seq int64) (Committed, error) {
	request := commitRequest{held, seq, c.Advanced, c.Done, c.Failed, make([]sentWrite, len(c.writes))}
	for i, w := range c.writes {
		request.Writes[i] = sentWrite{w.command, w.lifetime, w.name, w.values}
	}
	return commitScript.RunDurably(ctx, p.Partition, request)
}
