package store

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
)

// A selection is the jobs that a question was about, as they were then. It is stored in slices, each in
// the partition of its jobs, and compressed because Redis may be full.
const selectionSlice = 100

// ErrExpired means that a selection is not stored, or no longer whole.
var ErrExpired = errors.New("the question has expired: ask it again")

// A stamp is what must still be true of a job for a confirmed action to apply to it.
type stamp struct {
	ID         string `json:"id"`
	Generation int    `json:"gen,omitzero"`
	Ended      State  `json:"ended,omitzero"`
	Runs       int    `json:"runs,omitzero"` // if it has ended
	Unit       string `json:"unit,omitzero"` // the key of the unit to skip
}

func stampOf(job *Job, action Action) stamp {
	s := stamp{ID: job.ID, Generation: job.Generation}
	if job.State.Ended() {
		s.Ended, s.Runs = job.State, job.Runs
	}
	if action == Skip && job.Unit != nil {
		s.Unit = job.Unit.Key
	}
	return s
}

// A plan says what a selection is for, and where its slices are.
type plan struct {
	Action  Action        `json:"action"`
	Refused int           `json:"refused"` // jobs that were left out, to be counted in the outcome
	Slices  []map[int]int `json:"slices"`  // by depth and partition, how many there are
}

func (p plan) uses(partition *Partition) bool {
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
	store   *Store
	id      string // made by the first partition written to, so that it says where to find the plan
	plan    plan
	pending []map[*Partition][]stamp // by depth
	packer  *flate.Writer
}

// NewSelector starts a selection of jobs for an action.
func (s *Store) NewSelector(action Action) *Selector {
	packer, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return &Selector{store: s, plan: plan{Action: action}, packer: packer}
}

// Add selects a job. Its depth is how many of its ancestors are selected.
func (s *Selector) Add(ctx context.Context, job *Job, depth int) error {
	p, err := s.store.PartitionOf(job.ID)
	if err != nil {
		return err
	}
	for len(s.pending) <= depth {
		s.pending = append(s.pending, map[*Partition][]stamp{})
		s.plan.Slices = append(s.plan.Slices, map[int]int{})
	}
	s.pending[depth][p] = append(s.pending[depth][p], stampOf(job, s.plan.Action))
	if len(s.pending[depth][p]) < selectionSlice {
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
		if err := s.write(ctx, p, "plan", encode(s.plan)); err != nil {
			return "", err
		}
	}
	return s.id, nil
}

func (s *Selector) writeSlice(ctx context.Context, depth int, p *Partition) error {
	var packed bytes.Buffer
	s.packer.Reset(&packed)
	_, _ = s.packer.Write(encode(s.pending[depth][p])) // a buffer takes everything
	_ = s.packer.Close()
	delete(s.pending[depth], p)

	counts := s.plan.Slices[depth]
	err := s.write(ctx, p, sliceField(depth, counts[p.Index]), packed.Bytes())
	counts[p.Index]++
	return err
}

var selectionWriteScript = link("selection_write")

func (s *Selector) write(ctx context.Context, p *Partition, field string, value []byte) error {
	if s.id == "" {
		s.id = p.NewID()
	}
	whole, err := p.run(ctx, selectionWriteScript, s.id, field, value, !s.plan.uses(p)).Bool()
	if err == nil && !whole {
		return ErrExpired
	}
	return err
}
