package saved

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A Step is the record of a named loop or step.
type Step struct {
	Name     string          `json:"name"`
	Sort     string          `json:"sort"` // which function runs it, so that a deploy cannot swap that unseen
	Order    int             `json:"order"`
	Finished bool            `json:"finished,omitzero"`
	Units    int64           `json:"units,omitzero"`
	Done     int64           `json:"done,omitzero"`   // rows, of which a unit may have many
	Failed   int64           `json:"failed,omitzero"` // rows
	Errors   int64           `json:"errors,omitzero"`
	Position int64           `json:"position,omitzero"` // out of Size, in the source's own measure
	Size     int64           `json:"size,omitzero"`
	Elapsed  job.Millis      `json:"elapsed,omitzero"` // while running
	Spawned  int64           `json:"spawned,omitzero"`
	Began    job.Millis      `json:"began,omitzero"`
	Saved    job.Millis      `json:"saved,omitzero"`
	Result   json.RawMessage `json:"result,omitzero"`
	Version  string          `json:"version,omitzero"` // of the file that the report's row numbers refer to
}

// The sorts of step that readers treat apart.
const (
	SortManual = "manual"  // counts kept by a hand-written loop
	SortFanOut = "fan-out" // its rows are children
	SortExport = "export"
	SortLoad   = "load"
	SortDryRun = "dry run" // of a load
	SortAwait  = "await"
	SortSleep  = "sleep"
)

// Counted returns the steps whose rows are the job's.
func Counted(steps []Step) (counted []Step) {
	for i := range steps {
		if counts(steps, i) {
			counted = append(counted, steps[i])
		}
	}
	return counted
}

// counts reports whether a step's rows are the job's. A dry run's are not, once a load has begun after it.
func counts(steps []Step, i int) bool {
	return steps[i].Sort != SortDryRun || !slices.ContainsFunc(steps[i:], func(later Step) bool { return later.Sort == SortLoad })
}

// CountRows returns the counts of a job with these steps. Loops are mostly passes over the same rows, so
// done is that of the loop with the most rows, and of the later one if two have as many. A fan-out is
// left out, since its children report their own.
func CountRows(steps []Step) (done, failed int64) {
	var most int64
	for i, step := range steps {
		if !counts(steps, i) {
			continue
		}
		if rows := step.Done + step.Failed; rows >= most && step.Sort != SortFanOut {
			most, done = rows, step.Done
		}
		failed += step.Failed
	}
	return done, failed
}

// Progress reads what one generation of a job has committed.
type Progress struct {
	partition *queue.Partition
	redis     redis.UniversalClient
	within    string // what the names of its keys start with, in the partition
	summary   string

	secrets func(context.Context) (*job.Secrets, error) // set for readers outside the job
	reread  func(context.Context) (Progress, error)     // for them too, if the job may be about to get a summary

	// Retry, if set, is given each read that a handler depends on, to call until it succeeds.
	Retry func(ctx context.Context, read func() error) error
}

func (p Progress) try(ctx context.Context, read func() error) error {
	if p.Retry == nil {
		return read()
	}
	return p.Retry(ctx, read)
}

// read sends a command, for which a missing value is no error.
func read[T any, C interface{ Result() (T, error) }](ctx context.Context, p Progress, send func() C) (value T, err error) {
	err = p.try(ctx, func() (err error) {
		value, err = send().Result()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return value, err
}

// Of returns the reader for a job of a partition.
func Of(p *queue.Partition, record *job.Record) Progress {
	progress := Progress{redis: p.Redis, partition: p, within: "job:" + record.ID + ":" + strconv.Itoa(record.Generation) + ":"}
	if record.Generation == 0 { // the first release restarts a job and leaves its summary
		progress.summary = record.Summary
	}
	return progress
}

func (p Progress) key(name string) string { return p.partition.Key(p.within + name) }

// Read reads a job, and returns it with the reader for its progress.
func Read(ctx context.Context, s *queue.Store, id string) (queue.Job, Progress, error) {
	found, err := s.Job(ctx, id)
	if err != nil {
		return queue.Job{}, Progress{}, err
	}
	return found, Shown(s, &found.Record, s.Catalog), nil
}

// Shown is the progress of a job that was read whole, without the secrets that the catalog names.
func Shown(s *queue.Store, record *job.Record, catalog func(context.Context) (job.Catalog, error)) Progress {
	p, _ := s.PartitionOf(record.ID) // the job was read from it
	reader := Of(p, record)
	reader.secrets = func(ctx context.Context) (*job.Secrets, error) {
		kinds, err := catalog(ctx)
		return kinds.Secrets(record), err
	}
	if record.Stored && record.Ended == 0 {
		reader.reread = func(ctx context.Context) (Progress, error) {
			latest, err := s.Job(ctx, record.ID)
			if err != nil {
				return Progress{}, err
			}
			return Of(p, &latest.Record), nil
		}
	}
	return reader
}

// MaxPage is the most row errors or children that a reader gets at once.
const MaxPage = 1000

// ForPage is [Read] for a page of one of a job's lists.
func ForPage(ctx context.Context, s *queue.Store, id string, offset, limit int) (Progress, error) {
	if offset < 0 || limit < 1 || limit > MaxPage {
		return Progress{}, fmt.Errorf("progress: a page at offset %d with limit %d: the offset starts at 0, and the limit is from 1 to %d", offset, limit, MaxPage)
	}
	_, stored, err := Read(ctx, s, id)
	return stored, err
}

// Steps returns the steps in the order that they began.
func (p Progress) Steps(ctx context.Context) ([]Step, error) {
	if p.summary != "" {
		return stepsIn(p.summary)
	}
	steps, err := codec.DecodeEach[Step](read(ctx, p, func() *redis.StringSliceCmd { return p.redis.HVals(ctx, p.key("steps")) }))
	if err == nil && len(steps) == 0 && p.reread != nil {
		latest, err := p.reread(ctx)
		if err != nil {
			return nil, err
		}
		return stepsIn(latest.summary)
	}
	slices.SortFunc(steps, func(a, b Step) int { return a.Order - b.Order })
	return steps, err
}

// State returns what SaveState wrote, or nil.
func (p Progress) State(ctx context.Context, name string) ([]byte, error) {
	state, err := read(ctx, p, func() *redis.StringCmd { return p.redis.HGet(ctx, p.key("state"), name) })
	if state == "" {
		return nil, err
	}
	return []byte(state), err
}
