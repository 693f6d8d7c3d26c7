package queue

import (
	"context"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
)

// An Event is one line of a job's timeline: the end of a run, or someone's action.
type Event struct {
	At     job.Millis `json:"at"`
	What   string     `json:"what"` // an Ending, an Action, [EventSignal] or [EventSignalRefused]
	By     string     `json:"by"`
	Ran    job.Millis `json:"ran"`
	Detail string     `json:"detail"`
}

// Events returns a job's last hundred events, oldest first.
func (p *Partition) Events(ctx context.Context, record *job.Record) ([]Event, error) {
	if record.By != "" && !record.Logged {
		return []Event{{At: record.Ended, What: string(job.EndCompleted), By: record.By, Ran: record.Ran}}, nil
	}
	return codec.DecodeEach[Event](p.Redis.LRange(ctx, p.Key("job:"+record.ID+":events"), 0, -1).Result())
}
