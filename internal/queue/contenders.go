package queue

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// contenderDepth is how far into a lane a worker looks. Each tenant's next job is near the front.
const contenderDepth = 256

// A Contender is a ready job that a loop might give its slot to. As the Chosen of a [Request] it stands for the
// first job of its tenant from its place on.
type Contender struct {
	ID       string     `json:"-"`
	Index    string     `json:"index"`
	Score    int64      `json:"score"`
	Queue    string     `json:"queue"`
	Tenant   string     `json:"tenant"`
	Weight   int        `json:"-"`
	Priority int        `json:"priority"`
	Waited   job.Millis `json:"-"` // since it became ready; the script gives that time
}

// A Contest says which contenders a worker wants to know of.
type Contest struct {
	Kinds  []*job.Kind
	Queues []string
	Lowest int // priority
	Most   int // of one tenant
}

type contendersRequest struct {
	Kinds        string
	Lowest, Most int
	Queues       []string
}

type contendersReply struct {
	Now        job.Millis
	Contenders []Contender
}

var contendersScript = script.New[contendersRequest, contendersReply](Lua, "contenders.lua")

// Contenders lists jobs that lack only a worker's slot.
func (p *Partition) Contenders(ctx context.Context, c Contest) ([]Contender, error) {
	reply, err := contendersScript.Run(ctx, p.Partition, contendersRequest{listKinds(c.Kinds), c.Lowest, c.Most, c.Queues})
	for i := range reply.Contenders {
		contender := &reply.Contenders[i]
		contender.Waited = reply.Now - readySince(contender.ID, contender.Waited)
	}
	return reply.Contenders, err
}

// readySince goes by the ID of a plain job, whose record has no time.
func readySince(id string, recorded job.Millis) job.Millis {
	return cmp.Or(recorded, job.MillisAt(job.CreatedAt(id)))
}
