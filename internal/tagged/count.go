package tagged

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// Bounds are the least and the most that a count can be.
type Bounds struct{ Least, Most int64 }

// Count returns the set's size, and bounds on how many of its jobs are in each state. They meet if the set has
// at most MaxRecords jobs, if the state is among the smallest that together have MaxIDs, or if no other is left open.
func (s Set) Count(ctx context.Context) (size int64, _ map[job.State]Bounds, err error) {
	if size, err = s.Size(ctx); err != nil {
		return 0, nil, err
	}
	newest, err := s.countNewest(ctx)
	if err != nil || size <= MaxRecords {
		return size, newest, err
	}
	totals, err := s.Store.Totals(ctx)
	if err != nil {
		return 0, nil, err
	}
	states := job.States()
	slices.SortFunc(states, func(a, b job.State) int { return cmp.Compare(totals[a], totals[b]) })
	counts, read := map[job.State]Bounds{}, int64(0)
	for _, state := range states {
		read += totals[state]
		if totals[state] == 0 || read > MaxIDs {
			counts[state] = Bounds{min(newest[state].Least, totals[state]), totals[state]}
			continue
		}
		ids, err := s.In(ctx, state)
		if err != nil {
			return 0, nil, err
		}
		counts[state] = Bounds{int64(len(ids)), int64(len(ids))}
	}
	return size, tighten(counts, size), nil
}

func (s Set) countNewest(ctx context.Context) (map[job.State]Bounds, error) {
	positions, err := s.Store.Page(ctx, queue.List{Tag: s.Tag}, queue.Position{}, MaxRecords)
	if err != nil {
		return nil, err
	}
	jobs, err := s.Store.Jobs(ctx, queue.IDsAt(positions))
	counts := map[job.State]Bounds{}
	for _, j := range jobs {
		n := counts[j.State].Least + 1
		counts[j.State] = Bounds{n, n}
	}
	return counts, err
}

// tighten uses the fact that the counts add up to size: a state has whatever the others cannot.
func tighten(counts map[job.State]Bounds, size int64) map[job.State]Bounds {
	var sum Bounds
	for _, b := range counts {
		sum = Bounds{sum.Least + b.Least, sum.Most + b.Most}
	}
	for state, b := range counts {
		within := func(n int64) int64 { return min(max(n, b.Least), b.Most) } // jobs move while they are counted
		counts[state] = Bounds{within(size - (sum.Most - b.Most)), within(size - (sum.Least - b.Least))}
	}
	return counts
}
