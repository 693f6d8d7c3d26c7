package progress

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

// An ID is an integer or a string.
type ID interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~string
}

// An IDSet is the IDs that a job has processed. It lives in Redis until the job ends, and is safe for
// concurrent use.
type IDSet[T ID] struct {
	run  *run.Run
	name string

	mu      sync.Mutex
	unsaved []string
	unsure  map[string]bool // applied, and perhaps not yet in Redis
}

// IDs returns the job's set of a name.
func IDs[T ID](job worker.AnyJob, name string) *IDSet[T] {
	r := run.Of(job)
	return run.Shared(r, "ids:"+name, func() idsPart[T] {
		return idsPart[T]{&IDSet[T]{run: r, name: name, unsure: map[string]bool{}}}
	}).IDSet
}

// Add records IDs as processed, once the unit that ctx belongs to has finished.
func (s *IDSet[T]) Add(ctx context.Context, ids ...T) {
	texts := spell(ids)
	s.run.Stage(ctx).Add(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, text := range texts {
			s.unsaved, s.unsure[text] = append(s.unsaved, text), true
		}
		s.run.Weigh(len(texts))
	})
}

// Missing returns those of ids that no finished unit has added, in their order.
func (s *IDSet[T]) Missing(ctx context.Context, ids []T) ([]T, error) {
	var missing []T
	for chunk := range slices.Chunk(ids, MaxPage) {
		texts := spell(chunk)
		local := make([]bool, len(texts))
		s.mu.Lock()
		for i, text := range texts {
			local[i] = s.unsure[text]
		}
		s.mu.Unlock()
		stored, err := s.run.Progress().HasIDs(ctx, s.name, texts)
		if err != nil {
			return nil, err
		}
		for i, id := range chunk {
			if !local[i] && !stored[i] {
				missing = append(missing, id)
			}
		}
	}
	return missing, nil
}

func spell[T ID](ids []T) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = fmt.Sprint(id)
	}
	return texts
}

type idsPart[T ID] struct{ *IDSet[T] }

func (s idsPart[T]) Save(c *run.Commit) error {
	saved := s.unsaved
	if s.unsaved = nil; saved == nil {
		return nil
	}
	c.AddIDs(s.name, saved)
	c.After(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, text := range saved {
			delete(s.unsure, text)
		}
	})
	return nil
}
