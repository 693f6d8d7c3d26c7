package queue

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A RunningJob is a claimed job.
type RunningJob struct {
	Job
	Began time.Time // of this run, by its worker's clock; zero until that worker's next heartbeat
}

// Workers returns the workers that hold a lease, by name, and every claimed job, by ID. A job whose
// worker has died is among them until another worker recovers it.
func (s *Store) Workers(ctx context.Context) ([]WorkerInfo, []RunningJob, error) {
	reports, err := gather(ctx, s, func(p *Partition) ([]WorkerInfo, error) { return p.workers(ctx) })
	if err != nil {
		return nil, nil, err
	}
	jobs, err := gather(ctx, s, func(p *Partition) ([]RunningJob, error) { return p.running(ctx, reports) })
	if err != nil {
		return nil, nil, err
	}
	byID := map[string]WorkerInfo{}
	for _, report := range reports {
		report.Stuck, report.Began, report.Holdings = append(report.Stuck, byID[report.ID].Stuck...), nil, nil
		report.Stopping = report.Stopping || byID[report.ID].Stopping
		byID[report.ID] = report
	}
	slices.SortFunc(jobs, func(a, b RunningJob) int { return cmp.Compare(a.ID, b.ID) })
	return slices.SortedFunc(maps.Values(byID), func(a, b WorkerInfo) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}), withoutStandbys(jobs, byID), nil
}

// unlapsed returns the members of a sorted set whose scores are times that have not passed.
func (p *Partition) unlapsed(ctx context.Context, name string) ([]string, error) {
	now, err := p.Now(ctx)
	if err != nil {
		return nil, err
	}
	return p.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{
		Key: p.Key(name), ByScore: true, Start: strconv.FormatInt(now.UnixMilli(), 10), Stop: "+inf",
	}).Result()
}

// workers goes by the leases, because when the last worker dies nobody is left to strike it off.
func (p *Partition) workers(ctx context.Context) ([]WorkerInfo, error) {
	ids, err := p.unlapsed(ctx, "leases")
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return codec.DecodeEach[WorkerInfo](script.InParts(ids, func(part []string) ([]string, error) {
		return script.Present(p.Redis.HMGet(ctx, p.Key("workers"), part...))
	}))
}

func (p *Partition) running(ctx context.Context, reports []WorkerInfo) (running []RunningJob, err error) {
	claims, err := p.Claims(ctx)
	if err != nil {
		return nil, err
	}
	began := map[string]job.Millis{}
	for _, report := range reports {
		maps.Copy(began, report.Began)
	}
	ids := make([]string, len(claims))
	for i, held := range claims {
		ids[i] = held.ID
	}
	jobs, err := p.manyJobs(ctx, ids, false)
	for _, j := range jobs {
		if j.State == job.Running {
			running = append(running, RunningJob{j, began[j.ID].Time()})
		}
	}
	return running, err
}
