package saved

import (
	"context"
	"embed"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// A Writer sends the commits of a partition's jobs. Those that come at once share a call.
type Writer struct {
	partition *queue.Partition
	sharer    script.Sharer[*sending]
}

type sending struct {
	commit sentCommit
	answer Committed
}

// NewWriter returns one with several calls in flight, so that a few jobs need not wait for each other's round trips.
func NewWriter(p *queue.Partition) *Writer {
	w := &Writer{partition: p}
	w.sharer = script.Sharer[*sending]{Send: w.send, MaxWeight: CommitWeight, MaxCalls: 2}
	return w
}

// Committed is the answer to a commit.
type Committed struct {
	Request   job.Action // nothing, Pause, Cancel, Delete, or queue.Lost if the commit was refused
	FollowUps bool       // its call left some
}

// Send applies c as the seq-th commit of a claim, counting from 1. After an error it can be sent again.
func (w *Writer) Send(ctx context.Context, c *Commit, held job.Held, seq int64) (Committed, error) {
	s := &sending{commit: sentCommit{held, seq, c.Advanced, c.Done, c.Failed, make([]sentWrite, 0, len(c.writes)+1)}}
	weight := recordWeight
	for _, write := range slices.Concat(c.writes, stepWrites(c.steps)) {
		s.commit.Writes = append(s.commit.Writes, sentWrite{write.command, write.lifetime, write.name, write.values})
		weight += write.weight()
	}
	err := w.sharer.Submit(ctx, s, weight)
	if script.IsFailure(err) { // the fault may be another job's
		err = w.send(ctx, nil, []*sending{s})
	}
	if err != nil {
		return Committed{}, err
	}
	return s.answer, nil
}

func stepWrites(steps []Step) []write {
	if len(steps) == 0 {
		return nil
	}
	values := make([]any, 0, 2*len(steps))
	for i := range steps {
		values = append(values, steps[i].Name, codec.EncodeOwn(&steps[i]))
	}
	return []write{{command: "HSET", lifetime: untilExpiry, name: "steps", values: values}}
}

type commitRequest struct{ Commits []sentCommit }

type sentCommit struct {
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

type commitReply struct {
	FollowUps bool
	Requests  []job.Action // for each commit
}

//go:embed *.lua
var files embed.FS

// Lua is the script of a commit.
var Lua = script.NewSet("saved", files, queue.Lua, script.Constants{"Spawn": spawn, "PushChildren": pushChildren, "CancelChildren": cancelChildren, "LeaveChildren": leaveChildren})

var commitScript = script.New[commitRequest, commitReply](Lua, "commit.lua")

// send needs no stream, since each commit has a number of its own.
func (w *Writer) send(ctx context.Context, _ *script.Sequence, batch []*sending) error {
	request := commitRequest{make([]sentCommit, len(batch))}
	for i, s := range batch {
		request.Commits[i] = s.commit
	}
	reply, err := commitScript.RunDurably(ctx, w.partition.Partition, request)
	for i, request := range reply.Requests {
		batch[i].answer = Committed{request, reply.FollowUps}
	}
	return err
}
