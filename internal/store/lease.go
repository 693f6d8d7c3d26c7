package store

import (
	"context"
	"slices"
	"time"
)

var (
	heartbeatScript = link("heartbeat")
	recoverScript   = link("recover")
	retireScript    = link("retire")
	turnScript      = link("turn")
)

// WorkerInfo is what a worker says of itself with each heartbeat.
type WorkerInfo struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Version     string         `json:"version,omitzero"`
	Started     Millis         `json:"started"`
	Concurrency int            `json:"concurrency"`
	Queues      []string       `json:"queues"`
	Kinds       []string       `json:"kinds"`
	Versions    map[string]int `json:"versions,omitempty"` // of the kinds that are past their first
	Stopping    bool           `json:"stopping,omitzero"`
	Stuck       []string       `json:"stuck,omitempty"` // jobs of this partition that ignore their context

	Began map[string]Millis `json:"began,omitempty"` // when each job of this partition began its run
}

// A Beat is the answer to a heartbeat.
type Beat struct {
	Audit        bool // the caller should call Recover
	Chores       bool // it is the caller's turn to do the chores
	PausedQueues []string
	Workers      int64
}

// Heartbeat renews a worker's lease, and revokes the leases that have lapsed.
func (p *Partition) Heartbeat(ctx context.Context, info *WorkerInfo, lease time.Duration) (Beat, error) {
	args := []any{info.ID, int64(MillisIn(lease)), encode(info), Format, len(p.store.Partitions)}
	for kind, latest := range info.Versions {
		for version := 2; version <= latest; version++ {
			args = append(args, StoredKind(kind, version))
		}
	}
	r, err := replyOf(p.run(ctx, heartbeatScript, args...))
	if err != nil {
		return Beat{}, err
	}
	return Beat{r.bool(0), r.bool(1), r.list(2).texts(), r.int(3)}, nil
}

// Retire removes a worker. Unless it gives up its lease, its jobs stay held until that lapses.
func (p *Partition) Retire(ctx context.Context, worker string, giveUpLease bool) error {
	return p.run(ctx, retireScript, worker, giveUpLease).Err()
}

// takeTurn is a lease for something other than a worker, such as a monitor.
func (p *Partition) takeTurn(ctx context.Context, key, token string, length time.Duration) (bool, error) {
	return p.run(ctx, turnScript, key, token, int64(MillisIn(length))).Bool()
}

// Lost is the Action that Requests gives for a claim that no longer stands.
const Lost Action = "lost"

// Requests returns what is asked of each claim: nothing, Pause, Cancel, Delete or Lost.
func (p *Partition) Requests(ctx context.Context, claims []Held) ([]Action, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	ids := make([]string, len(claims))
	for i, held := range claims {
		ids[i] = held.ID
	}
	entries, err := p.store.Redis.HMGet(ctx, p.key("running"), ids...).Result()
	requests := make([]Action, len(entries))
	for i := range entries {
		var claim string
		if claim, requests[i] = splitClaim(reply(entries).text(i)); claim != claims[i].Claim {
			requests[i] = Lost
		}
	}
	return requests, err
}

// Claims returns every claim in the partition. There are no more than the fleet has slots.
func (p *Partition) Claims(ctx context.Context) ([]Held, error) {
	entries := map[string]string{} // a scan may give a field twice
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		page, next, err := p.store.Redis.HScan(ctx, p.key("running"), cursor, "", 1000).Result()
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(page, 2) {
			entries[pair[0]] = pair[1]
		}
		cursor = next
	}
	claims := make([]Held, 0, len(entries))
	for id, entry := range entries {
		claim, _ := splitClaim(entry)
		claims = append(claims, Held{id, claim})
	}
	return claims, nil
}

// A Casualty is a job that a chore took from a dead worker or trimmed from the dead set.
type Casualty struct {
	ID, Queue, Kind string
	Detail          string // "crashed", "interrupted" or "dead" after Recover; the last error after Sweep
}

func casualties(rows reply) []Casualty {
	var list []Casualty
	for i := range rows {
		row := rows.list(i)
		kind, _ := SplitKind(row.text(2))
		list = append(list, Casualty{row.text(0), row.text(1), kind, row.text(3)})
	}
	return list
}

// Recover takes back the jobs of workers that have no lease. It starts from the claims rather than the
// leases, so it also finds those whose lease record has gone missing.
func (p *Partition) Recover(ctx context.Context) ([]Casualty, error) {
	claims, err := p.Claims(ctx)
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	workers, err := p.store.Redis.ZRange(ctx, p.key("leases"), 0, -1).Result()
	if err != nil {
		return nil, err
	}
	slices.Sort(workers)
	orphans := slices.DeleteFunc(claims, func(held Held) bool {
		_, alive := slices.BinarySearch(workers, WorkerOf(held.Claim))
		return alive
	})
	var recovered []Casualty
	for len(orphans) > 0 {
		var args []any
		for _, held := range orphans[:min(len(orphans), MaxOutcomes)] {
			args = append(args, held.ID, held.Claim)
		}
		r, err := replyOf(p.run(ctx, recoverScript, args...))
		if err != nil {
			return recovered, err
		}
		orphans, recovered = orphans[r.int(0):], append(recovered, casualties(r.list(1))...)
	}
	return recovered, nil
}
