package selection

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// sliceSize is how many jobs are stored together. They are compressed, because Redis may be full.
const sliceSize = 100

// ErrExpired means that a selection is not stored, or no longer whole.
var ErrExpired = errors.New("the question has expired: ask it again")

// A stamp is what must still be true of a job for a confirmed action to apply to it.
type stamp struct {
	ID         string    `json:"id"`
	Generation int       `json:"gen,omitzero"`
	Ended      job.State `json:"ended,omitzero"`
	Runs       int       `json:"runs,omitzero"` // if it has ended
	Unit       string    `json:"unit,omitzero"` // the key of the unit to skip
}

func stampOf(j *queue.Job, action job.Action) stamp {
	s := stamp{ID: j.ID, Generation: j.Generation}
	if j.State.Ended() {
		s.Ended, s.Runs = j.State, j.Runs
	}
	if action == job.Skip && j.Unit != nil {
		s.Unit = j.Unit.Key
	}
	return s
}

// A plan says what a selection is for, and where its slices are.
type plan struct {
	Action  job.Action    `json:"action"`
	Refused int           `json:"refused"` // jobs that were left out, to be counted in the outcome
	Slices  []map[int]int `json:"slices"`  // by depth and partition, how many there are
}

func (p plan) uses(partition *queue.Partition) bool {
	for _, counts := range p.Slices {
		if counts[partition.Index] > 0 {
			return true
		}
	}
	return false
}

func sliceField(depth, n int) string { return fmt.Sprintf("%d.%d", depth, n) }

// A Selector writes a selection.
type Selector struct {
	store   *queue.Store
	id      string // made by the first partition written to, so that it says where to find the plan
	plan    plan
	pending []map[*queue.Partition][]stamp // by depth
	packer  *flate.Writer
}

// NewSelector starts a selection of jobs for an action.
func NewSelector(s *queue.Store, action job.Action) *Selector {
	packer, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return &Selector{store: s, plan: plan{Action: action}, packer: packer}
}

// Add selects a job. Its depth is how many of its ancestors are selected.
func (s *Selector) Add(ctx context.Context, job *queue.Job, depth int) error {
	p, err := s.store.PartitionOf(job.ID)
	if err != nil {
		return err
	}
	for len(s.pending) <= depth {
		s.pending = append(s.pending, map[*queue.Partition][]stamp{})
		s.plan.Slices = append(s.plan.Slices, map[int]int{})
	}
	s.pending[depth][p] = append(s.pending[depth][p], stampOf(job, s.plan.Action))
	if len(s.pending[depth][p]) < sliceSize {
		return nil
	}
	return s.writeSlice(ctx, depth, p)
}

// Finish stores the rest, and returns the selection's ID, which is empty if it has no jobs. Refused is
// added to its outcome.
func (s *Selector) Finish(ctx context.Context, refused int) (string, error) {
	for depth, partitions := range s.pending {
		for p := range partitions {
			if err := s.writeSlice(ctx, depth, p); err != nil {
				return "", err
			}
		}
	}
	s.plan.Refused = refused
	for _, p := range s.store.Partitions {
		if !s.plan.uses(p) {
			continue
		}
		if err := s.write(ctx, p, "plan", codec.EncodeOwn(s.plan)); err != nil {
			return "", err
		}
	}
	return s.id, nil
}

func (s *Selector) writeSlice(ctx context.Context, depth int, p *queue.Partition) error {
	var packed bytes.Buffer
	s.packer.Reset(&packed)
	_, _ = s.packer.Write(codec.EncodeOwn(s.pending[depth][p])) // a buffer takes everything
	_ = s.packer.Close()
	delete(s.pending[depth], p)

	counts := s.plan.Slices[depth]
	err := s.write(ctx, p, sliceField(depth, counts[p.Index]), packed.Bytes())
	counts[p.Index]++
	return err
}

type writeRequest struct {
	ID, Field string
	Value     []byte
	IsFirst   bool // in this partition
}

type writeReply struct {
	Whole bool // nothing that was written before is gone
}

var writeScript = script.New[writeRequest, writeReply](Lua, "write.lua")

func (s *Selector) write(ctx context.Context, p *queue.Partition, field string, value []byte) error {
	if s.id == "" {
		s.id = job.NewID(p.Index)
	}
	reply, err := writeScript.Run(ctx, p.Partition, writeRequest{s.id, field, value, !s.plan.uses(p)})
	if err == nil && !reply.Whole {
		return ErrExpired
	}
	return err
}
