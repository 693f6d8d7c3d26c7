package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	Lull  Lull      // zero unless it is in a loop or a step
	Stuck bool      // its context has ended, and its handler has not returned

	WorkerName string
	Orphaned   bool          // its worker's lease has lapsed, and no other has recovered it yet
	Lapsed     time.Duration // how long ago that was, if it is known
}

// Workers returns the workers that hold a lease, by name, and the jobs in their slots, by ID. A job whose
// worker has died is among them until another worker recovers it.
func (s *Store) Workers(ctx context.Context) ([]WorkerInfo, []RunningJob, error) {
	return s.workersWith(ctx, (*Partition).claimedRecords)
}

// workersWith decides which jobs count as running, for every figure and list alike.
func (s *Store) workersWith(ctx context.Context, readClaimed func(*Partition, context.Context) ([]Job, error)) ([]WorkerInfo, []RunningJob, error) {
	jobs := make([][]RunningJob, len(s.Partitions))
	reports, err := gather(ctx, s, func(p *Partition) ([]WorkerInfo, error) {
		claimed, err := readClaimed(p, ctx)
		if err != nil {
			return nil, err
		}
		leases, err := p.leases(ctx)
		for _, j := range claimed {
			jobs[p.Index] = append(jobs[p.Index], leases[j.Worker()].running(j))
		}
		return unlapsedWorkers(leases), err
	})
	if err != nil {
		return nil, nil, err
	}
	running := slices.Concat(jobs...)
	slices.SortFunc(running, func(a, b RunningJob) int { return cmp.Compare(a.ID, b.ID) })
	byID := mergeReports(reports)
	return byName(byID), withoutStandbys(running, byID), nil
}

// LiveWorkers is [Store.Workers] without the jobs.
func (s *Store) LiveWorkers(ctx context.Context) ([]WorkerInfo, error) {
	reports, err := gather(ctx, s, func(p *Partition) ([]WorkerInfo, error) { return p.workers(ctx) })
	return byName(mergeReports(reports)), err
}

// mergeReports makes one of all that each worker has told the partitions.
func mergeReports(reports []WorkerInfo) map[string]WorkerInfo {
	byID := map[string]WorkerInfo{}
	for _, report := range reports {
		report.Began, report.Lulls, report.Holdings = nil, nil, nil
		report.Stuck = append(report.Stuck, byID[report.ID].Stuck...)
		report.Stopping = report.Stopping || byID[report.ID].Stopping
		byID[report.ID] = report
	}
	return byID
}

func byName(workers map[string]WorkerInfo) []WorkerInfo {
	return slices.SortedFunc(maps.Values(workers), func(a, b WorkerInfo) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
}

// Running adds to a running job what its worker says of it.
func (s *Store) Running(ctx context.Context, j Job) (RunningJob, error) {
	p, err := s.PartitionOf(j.ID)
	if err != nil {
		return RunningJob{}, err
	}
	end, err := p.Redis.ZScore(ctx, p.Key("leases"), j.Worker()).Result()
	if errors.Is(err, redis.Nil) {
		return lease{}.running(j), nil
	} else if err != nil {
		return RunningJob{}, err
	}
	leases, err := p.leasesEnding(ctx, []redis.Z{{Member: j.Worker(), Score: end}})
	return leases[j.Worker()].running(j), err
}

// A lease is what a partition knows of a worker. The zero lease has been revoked.
type lease struct {
	info WorkerInfo    // zero before its first heartbeat, and once it has signed off
	left time.Duration // negative once it has lapsed
}

func (l lease) running(j Job) RunningJob {
	return RunningJob{
		Job: j, Began: l.info.Began[j.ID].Time(), Lull: l.info.Lulls[j.ID], Stuck: slices.Contains(l.info.Stuck, j.ID),
		WorkerName: l.info.Name, Orphaned: l.left <= 0, Lapsed: max(-l.left, 0),
	}
}

// leases includes the lapsed, because when the last worker dies nobody is left to strike it off.
func (p *Partition) leases(ctx context.Context) (map[string]lease, error) {
	ends, err := p.Redis.ZRangeWithScores(ctx, p.Key("leases"), 0, -1).Result()
	if err != nil || len(ends) == 0 {
		return nil, err
	}
	return p.leasesEnding(ctx, ends)
}

func (p *Partition) leasesEnding(ctx context.Context, ends []redis.Z) (map[string]lease, error) {
	now, err := p.Now(ctx)
	if err != nil {
		return nil, err
	}
	leases := map[string]lease{}
	for _, end := range ends {
		id, _ := end.Member.(string)
		leases[id] = lease{left: time.UnixMilli(int64(end.Score)).Sub(now)}
	}
	infos, err := codec.DecodeEach[WorkerInfo](script.InParts(slices.Collect(maps.Keys(leases)), func(ids []string) ([]string, error) {
		return script.Present(p.Redis.HMGet(ctx, p.Key("workers"), ids...))
	}))
	for _, info := range infos {
		leases[info.ID] = lease{info, leases[info.ID].left}
	}
	return leases, err
}

func unlapsedWorkers(leases map[string]lease) (workers []WorkerInfo) {
	for _, l := range leases {
		if l.left > 0 && l.info.ID != "" {
			workers = append(workers, l.info)
		}
	}
	return workers
}

// A Departure is what some workers served, and when the last of them stopped in good order.
type Departure struct {
	WorkerInfo // only its Queues, Kinds and Versions
	At         time.Time
}

// Departures returns those of the last hour, and perhaps some older.
func (s *Store) Departures(ctx context.Context) ([]Departure, error) {
	left, err := s.Redis.ZRangeWithScores(ctx, s.First().Key("workers:left"), 0, -1).Result()
	departures := make([]Departure, len(left))
	for i := 0; i < len(left) && err == nil; i++ {
		served, _ := left[i].Member.(string)
		departures[i].At = time.UnixMilli(int64(left[i].Score))
		err = json.Unmarshal([]byte(served), &departures[i].WorkerInfo)
	}
	return departures, err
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

func (p *Partition) workers(ctx context.Context) ([]WorkerInfo, error) {
	leases, err := p.leases(ctx)
	return unlapsedWorkers(leases), err
}

// claimedStubs returns jobs that have only their IDs and claims.
func (p *Partition) claimedStubs(ctx context.Context) ([]Job, error) {
	claims, err := p.Claims(ctx)
	jobs := make([]Job, len(claims))
	for i, held := range claims {
		jobs[i].ID, jobs[i].Claim = held.ID, held.Claim
	}
	return jobs, err
}

func (p *Partition) claimedRecords(ctx context.Context) ([]Job, error) {
	claims, err := p.Claims(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := p.manyJobs(ctx, idsOf(claims), false)
	return slices.DeleteFunc(jobs, func(j Job) bool { return j.State != job.Running }), err
}
