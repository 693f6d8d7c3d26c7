package queue

import (
	"context"
	"slices"
	"strings"

	"github.com/baton/baton/internal/job"
)

// Lost is the Action that Requests gives for a claim that no longer stands.
const Lost job.Action = "lost"

// Requests returns what is asked of each claim: nothing, Pause, Cancel, Delete, Hold or Lost.
func (p *Partition) Requests(ctx context.Context, claims []job.Held) ([]job.Action, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	entries, err := p.Fields(ctx, "running", idsOf(claims))
	requests := make([]job.Action, len(entries))
	for i, entry := range entries {
		claim, request := splitClaim(entry)
		if claim != claims[i].Claim {
			request = Lost
		}
		requests[i] = request
	}
	return requests, err
}

// Claims returns every claim in the partition. They grow with the fleet, not with the backlog.
func (p *Partition) Claims(ctx context.Context) ([]job.Held, error) {
	entries := map[string]string{} // a scan may give a field twice
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		page, next, err := p.Redis.HScan(ctx, p.Key("running"), cursor, "", 1000).Result()
		if err != nil {
			return nil, err
		}
		for pair := range slices.Chunk(page, 2) {
			entries[pair[0]] = pair[1]
		}
		cursor = next
	}
	claims := make([]job.Held, 0, len(entries))
	for id, entry := range entries {
		claim, _ := splitClaim(entry)
		claims = append(claims, job.Held{ID: id, Claim: claim})
	}
	return claims, nil
}

func idsOf(claims []job.Held) []string {
	ids := make([]string, len(claims))
	for i, held := range claims {
		ids[i] = held.ID
	}
	return ids
}

// splitClaim reads an entry of the running hash: a claim, then a request to stop if there is one.
func splitClaim(entry string) (string, job.Action) {
	claim, stop, _ := strings.Cut(entry, " ")
	return claim, job.Action(stop)
}
