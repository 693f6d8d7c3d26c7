package queue

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// WorkerInfo is what a worker says of itself with each heartbeat.
type WorkerInfo struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Version     string         `json:"version,omitzero"`
	Started     job.Millis     `json:"started"`
	Concurrency int            `json:"concurrency"`
	Queues      []string       `json:"queues"`
	Kinds       []string       `json:"kinds"`
	Versions    map[string]int `json:"versions,omitempty"` // of the kinds that are past their first
	Stopping    bool           `json:"stopping,omitzero"`
	Stuck       []string       `json:"stuck,omitempty"` // jobs of this partition that ignore their context

	Began map[string]job.Millis `json:"began,omitempty"` // when each job of this partition began its run
	Lulls map[string]Lull       `json:"lulls,omitempty"` // by job of this partition

	// These are of all partitions, and only the first is told.
	Holdings Holdings `json:"holdings,omitempty"`
	Promises int      `json:"promises,omitzero"` // how many it has made, all of which Holdings includes
}

// Takes reports whether the worker claims the jobs of a lane that are of a version.
func (w *WorkerInfo) Takes(lane job.LaneName, version int) bool {
	_, handles := slices.BinarySearch(w.Kinds, lane.Kind)
	return handles && max(w.Versions[lane.Kind], 1) >= version && slices.Contains(w.Queues, lane.Queue)
}

// A Lull is a time in which a loop passes no boundary.
type Lull struct {
	For   job.Millis `json:"for"`
	Usual job.Millis `json:"usual,omitzero"` // the longest before it in this loop and run; zero until a unit has finished

	// Earlier stands in until then, in a loop that has resumed. It is all the time that the loop had taken, which
	// bounds both a unit and finding the place again.
	Earlier job.Millis `json:"earlier,omitzero"`

	Plain bool `json:"plain,omitzero"` // it is in a step that is no loop

	// Repeats is when its loop began, if that only counts its rows and so would start again.
	Repeats job.Millis `json:"repeats,omitzero"`
}

type heartbeatRequest struct {
	Worker     string
	Lease      job.Millis
	Info       []byte
	Partitions int
	Versions   []string // the stored kinds that it knows, past their first versions
}

// A Beat is the answer to a heartbeat.
type Beat struct {
	Audit        bool // the caller should call Recover
	Maintain     bool // it is the caller's turn to sweep and relay
	Older        bool // processes of the first release may be reading
	Workers      int64
	PausedQueues []string
}

var heartbeatScript = script.New[heartbeatRequest, Beat](Lua, "heartbeat.lua")

// Heartbeat renews a worker's lease, and revokes the leases that have lapsed.
func (p *Partition) Heartbeat(ctx context.Context, info *WorkerInfo, lease time.Duration) (Beat, error) {
	request := heartbeatRequest{Worker: info.ID, Lease: job.MillisIn(lease), Info: codec.EncodeOwn(info), Partitions: len(p.store.Partitions)}
	for kind, latest := range info.Versions {
		for version := 2; version <= latest; version++ {
			request.Versions = append(request.Versions, job.StoredKind(kind, version))
		}
	}
	return heartbeatScript.Run(ctx, p.Partition, request)
}
