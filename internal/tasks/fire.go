package tasks

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Firing moves a task on from one revision. It has no effect on any other.
type Firing struct {
	Key      string
	Revision int64
	Through  job.Millis
	Next     job.Millis
	Error    string
	Ticks    []tick
}

type tick struct {
	Time              job.Millis
	ID, Meta, Payload string
}

// Add gives the firing a placed job for a time.
func (f *Firing) Add(at time.Time, spec job.Spec) {
	f.Ticks = append(f.Ticks, tick{job.MillisAt(at), spec.ID, spec.Meta, spec.Payload})
}

// Full reports whether the firing has as many jobs as one script should make.
func (f *Firing) Full() bool { return len(f.Ticks) >= taskSlice || f.size() >= job.MaxArgs }

func (f *Firing) size() (bytes int) {
	for _, t := range f.Ticks {
		bytes += len(t.Payload)
	}
	return bytes
}

type fireRequest struct{ Firings []Firing }

var fireScript = script.New[fireRequest, script.None](Lua, "fire.lua")

// Fire applies firings.
func (s Store) Fire(ctx context.Context, firings []Firing) error {
	for len(firings) > 0 {
		n, items, size := 0, 0, 0
		for ; n < len(firings) && items < taskSlice && size < job.MaxArgs; n++ {
			items, size = items+1+len(firings[n].Ticks), size+firings[n].size()
		}
		if _, err := fireScript.Run(ctx, s.home, fireRequest{firings[:n]}); err != nil {
			return err
		}
		firings = firings[n:]
	}
	return nil
}
