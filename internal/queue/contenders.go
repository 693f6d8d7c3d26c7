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
	Ready    job.Millis `json:"-"` // when it became ready; zero for a plain job
	Listed   job.Millis `json:"-"` // when it was seen, by its partition's clock
}

// Waited returns how long the job had been ready when it was listed.
func (c Contender) Waited() job.Millis { return c.Listed - readySince(c.ID, c.Ready) }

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

type contendersReply struct{ Contenders []Contender }

var contendersScript = script.New[contendersRequest, contendersReply](Lua, "contenders.lua")

// Contenders lists jobs that lack only a worker's slot.
func (p *Partition) Contenders(ctx context.Context, c Contest) ([]Contender, error) {
	reply, err := contendersScript.Run(ctx, p.Partition, contendersRequest{listKinds(c.Kinds), c.Lowest, c.Most, c.Queues})
	return reply.Contenders, err
}

// readySince goes by the ID of a plain job, whose record has no time.
func readySince(id string, recorded job.Millis) job.Millis {
	return cmp.Or(recorded, job.MillisAt(job.CreatedAt(id)))
}
