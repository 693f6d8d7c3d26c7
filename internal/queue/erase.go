package queue

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// tagMarkLength is how long a tag stays marked after an erasure's last call.
const tagMarkLength = time.Minute

type eraseRequest struct {
	Tag, After, Actor string
	Length            job.Millis
}

type eraseReply struct {
	Last    string // the ID to go on after; empty if there was none
	Running []string
}

var eraseScript = script.New[eraseRequest, eraseReply](Lua, "erase.lua")

// DeleteTagged deletes the jobs with a tag, and reports whether there were any. Those that are running have only
// been asked to stop.
func (s *Store) DeleteTagged(ctx context.Context, tag string) (found bool, running []string, err error) {
	// Every partition is told first, so that none starts a finaliser, or lets a parent carry on without its children.
	if err := s.MarkTag(ctx, tag, true); err != nil {
		return false, nil, err
	}
	var some atomic.Bool
	running, err = gather(ctx, s, func(p *Partition) (running []string, _ error) {
		request := eraseRequest{Tag: tag, Actor: Actor(ctx), Length: job.MillisIn(tagMarkLength)}
		for {
			reply, err := eraseScript.Run(ctx, p.Partition, request)
			if err != nil || reply.Last == "" {
				return running, err
			}
			some.Store(true)
			request.After, running = reply.Last, append(running, reply.Running...)
		}
	})
	if err != nil {
		return false, nil, err
	}
	untagged, err := s.stoppingWithoutTags(ctx)
	running = slices.Concat(running, untagged)
	slices.Sort(running)
	return some.Load() || len(running) > 0, slices.Compact(running), err
}

// stoppingWithoutTags returns the children that the first release started, and so gave no tags, which are being
// deleted and still run.
func (s *Store) stoppingWithoutTags(ctx context.Context) ([]string, error) {
	return gather(ctx, s, func(p *Partition) (ids []string, _ error) {
		jobs, err := p.claimedRecords(ctx)
		for _, j := range jobs {
			if j.Stop == job.Delete && j.Parent != "" && j.Line == nil {
				ids = append(ids, j.ID)
			}
		}
		return ids, err
	})
}
