package health

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/worker"
)

// Misnamed finds a rule that can never fire, because the fleet has no trace of its queue or its kind.
func (f *Fleet) Misnamed(ctx context.Context, client *worker.Client, name string, r Rule) ([]Condition, error) {
	var used []job.LaneName
	for _, lane := range f.Lanes {
		used = append(used, lane.LaneName)
	}
	workers := slices.Clone(f.Workers)
	for _, d := range f.departures { // or a deploy would pass for a misspelling
		workers = append(workers, d.WorkerInfo)
	}
	for _, w := range workers {
		for _, queue := range w.Queues {
			used = append(used, job.LaneName{Queue: queue})
		}
		for _, kind := range w.Kinds {
			used = append(used, job.LaneName{Kind: kind})
		}
	}
	if unknownName(r, used) == "" {
		return nil, nil
	}
	earlier, err := lanesOfLate(ctx, client)
	unknown := unknownName(r, append(used, earlier...))
	if err != nil || unknown == "" {
		return nil, err
	}
	return []Condition{{
		Name: Unwatched, Level: Warning, Subject: "rule " + name, Advice: "check its spelling",
		Text: "names " + unknown + ", which no worker serves and no job has used",
	}}, nil
}

// lanesOfLate returns those of the published kinds, and those that have statistics.
func lanesOfLate(ctx context.Context, client *worker.Client) (lanes []job.LaneName, _ error) {
	store := bridge.Store(client)
	kinds, err := store.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		lanes = append(lanes, kind.Name())
	}
	totals, err := stats.In(store.Keyspace).Totals(ctx, stats.MaxWindow)
	for lane := range totals.Lanes {
		lanes = append(lanes, lane)
	}
	return lanes, err
}

func unknownName(r Rule, used []job.LaneName) string {
	switch {
	case r.Queue != "" && !slices.ContainsFunc(used, job.LaneName{Queue: r.Queue}.Covers):
		return fmt.Sprintf("the queue %q", r.Queue)
	case r.Kind != "" && !slices.ContainsFunc(used, job.LaneName{Kind: r.Kind}.Covers):
		return fmt.Sprintf("the kind %q", r.Kind)
	}
	return ""
}
