package queue

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Job is a Record as a reader sees it: its State is never empty.
type Job struct {
	job.Record
	Claim  string     // while it runs
	Stop   job.Action // what its worker has been asked to do
	Result string
}

// Worker returns the ID of the worker that runs the job, if one does.
func (j *Job) Worker() string { return job.WorkerOf(j.Claim) }

// Rows returns the counts of the job and its descendants.
func (j *Job) Rows() (done, failed int64) { return max(j.Done, j.ChildDone), j.Failed + j.ChildFailed }

type readRequest struct {
	Whole bool
	IDs   []string
}

type readReply struct{ Jobs []storedJob }

type storedJob struct {
	ID, Record      string
	Running         script.Optional // its entry in that hash
	Payload, Result script.Optional // a large payload; both only if the request is for whole jobs
	PassedSlot      bool            // see [job.ParseMeta]
}

var readScript = script.New[readRequest, readReply](Lua, "read.lua")

// Jobs reads those of the jobs that exist. Unless whole, it leaves out large payloads and results. One whose
// record does not decode is made dead first.
func (p *Partition) Jobs(ctx context.Context, ids []string, whole bool) ([]Job, error) {
	jobs, damaged, err := p.read(ctx, ids, whole)
	if err != nil || damaged == nil {
		return jobs, err
	}
	if err := p.setAside(ctx, damaged); err != nil {
		return nil, err
	}
	jobs, damaged, err = p.read(ctx, ids, whole)
	if damaged != nil {
		return nil, fmt.Errorf("job %s: %w", damaged[0].ID, job.ErrDamaged)
	}
	return jobs, err
}

func (p *Partition) read(ctx context.Context, ids []string, whole bool) (jobs []Job, damaged []damagedJob, _ error) {
	reply, err := readScript.Run(ctx, p.Partition, readRequest{whole, ids})
	jobs = make([]Job, 0, len(reply.Jobs))
	for _, stored := range reply.Jobs {
		text, payload, found := strings.Cut(stored.Record, "\n")
		meta, err := job.ParseMeta(text, stored.PassedSlot)
		if err != nil || !found {
			damaged = append(damaged, damagedJob{stored.ID, stored.Record})
			continue
		}
		j := Job{Record: job.Record{ID: stored.ID, Meta: meta, Payload: cmp.Or(payload, string(stored.Payload))}, Result: string(stored.Result)}
		j.Claim, j.Stop = splitClaim(string(stored.Running))
		if j.Claim != "" {
			j.State = job.Running
		} else if j.State == "" {
			j.State = job.Ready
		}
		jobs = append(jobs, j)
	}
	return jobs, damaged, err
}

// Jobs reads those of the jobs that exist, by ID, without their large payloads and results.
func (s *Store) Jobs(ctx context.Context, ids []string) (map[string]Job, error) {
	jobs, err := gather(ctx, s, func(p *Partition) ([]Job, error) { return p.manyJobs(ctx, p.Own(ids), false) })
	byID := make(map[string]Job, len(jobs))
	for _, job := range jobs {
		byID[job.ID] = job
	}
	return byID, err
}

func (p *Partition) manyJobs(ctx context.Context, ids []string, whole bool) (all []Job, err error) {
	for chunk := range slices.Chunk(ids, script.Slice) {
		jobs, err := p.Jobs(ctx, chunk, whole)
		if err != nil {
			return nil, err
		}
		all = append(all, jobs...)
	}
	return all, nil
}

// Payloads reads the large payloads of some jobs, by ID. One that is gone is empty.
func (s *Store) Payloads(ctx context.Context, ids []string) (map[string]string, error) {
	cmds, err := script.Pipelined(ctx, s.Redis, ids, func(pipe redis.Pipeliner, id string) *redis.SliceCmd {
		p, _ := s.PartitionOf(id) // the job was read from it
		return pipe.HMGet(ctx, p.Key("payloads"), id)
	})
	payloads := make(map[string]string, len(cmds))
	for i, cmd := range cmds {
		payloads[ids[i]], _ = cmd.Val()[0].(string)
	}
	return payloads, err
}

// WorkerName returns the name of a worker, or "" if the partition has forgotten it.
func (p *Partition) WorkerName(ctx context.Context, id string) (string, error) {
	found, err := codec.DecodeEach[WorkerInfo](script.Present(p.Redis.HMGet(ctx, p.Key("workers"), id)))
	if len(found) == 0 {
		return "", err
	}
	return found[0].Name, err
}

// AllJobs reads every job in the partition. It is for tests.
func (p *Partition) AllJobs(ctx context.Context) ([]Job, error) {
	ids, err := p.Redis.HKeys(ctx, p.Key("jobs")).Result()
	if err != nil {
		return nil, err
	}
	return p.manyJobs(ctx, ids, true)
}
