package progress

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// An ID is an integer or a string.
type ID interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~string
}

// An IDSet is the IDs that a job has processed. It lives in Redis until the job completes, and is never
// read whole. Integers that lie close together take under 3 bytes each there. It is safe for concurrent use.
type IDSet[T ID] struct {
	run  *run.Run
	name string

	mu sync.Mutex
	// recent holds the IDs that Redis may not have yet: a batch for each commit in flight, and then
	// the unsaved one.
	recent []*batch[T]
	packer saved.IntPacker
}

type batch[T ID] struct {
	ids     []T
	index   map[T]struct{} // built only if someone looks
	indexed int
}

// IDs returns the job's set of a name. A job may have several.
func IDs[T ID](job worker.AnyJob, name string) *IDSet[T] {
	r := bridge.Run(job)
	if err := checkSetName(name); err != nil {
		r.Fail(worker.Permanent(err))
	}
	return run.Shared(r, "ids:"+name, func() idsPart[T] {
		return idsPart[T]{&IDSet[T]{run: r, name: name, recent: []*batch[T]{{}}}}
	}).IDSet
}

func checkSetName(name string) error { return job.CheckName("the name of an ID set", name) }

// Add records IDs as processed, once the unit that ctx belongs to has finished.
func (s *IDSet[T]) Add(ctx context.Context, ids ...T) {
	staged := slices.Clone(ids)
	run.Manual{Run: s.run}.Effect(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		unsaved := s.recent[len(s.recent)-1]
		for _, id := range staged {
			unsaved.ids = append(unsaved.ids, id)
			s.run.Commits().Weigh(weightOfLast(unsaved.ids))
		}
	})
}

// weightOfLast is what an ID costs Redis to add: less if it shares a command with the one before.
func weightOfLast[T ID](ids []T) int {
	switch last := len(ids) - 1; {
	case isText[T]():
		return 2 + len(text(ids[last]))/saved.BytesPerWeight
	case last > 0 && saved.SameBlock(integer(ids[last-1]), integer(ids[last])):
		return 1
	}
	return 5
}

// Missing returns those of ids that no finished unit has added, in their order.
func (s *IDSet[T]) Missing(ctx context.Context, ids []T) ([]T, error) {
	manual := run.Manual{Run: s.run}
	if manual.Closed() {
		return nil, run.ErrClosed
	}
	manual.Continue()
	var missing []T
	for chunk := range slices.Chunk(s.notRecent(ids), MaxPage) {
		stored, err := s.stored(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for i, id := range chunk {
			if !stored[i] {
				missing = append(missing, id)
			}
		}
	}
	return missing, nil
}

func (s *IDSet[T]) notRecent(ids []T) []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids = slices.Clone(ids)
	for _, b := range s.recent {
		if b.index == nil {
			b.index = make(map[T]struct{}, len(b.ids))
		}
		for ; b.indexed < len(b.ids); b.indexed++ {
			b.index[b.ids[b.indexed]] = struct{}{}
		}
		ids = slices.DeleteFunc(ids, func(id T) bool { _, ok := b.index[id]; return ok })
	}
	return ids
}

func (s *IDSet[T]) stored(ctx context.Context, ids []T) ([]bool, error) {
	if isText[T]() {
		return s.run.Progress().HasStrings(ctx, s.name, convert(ids, text))
	}
	return s.run.Progress().HasInts(ctx, s.name, convert(ids, integer))
}

// idsPart keeps Save out of the public API.
type idsPart[T ID] struct{ *IDSet[T] }

func (s idsPart[T]) Save(c *run.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := s.recent[len(s.recent)-1].ids
	if len(ids) == 0 {
		return nil
	}
	s.recent = append(s.recent, new(batch[T]))
	if isText[T]() {
		c.AddStrings(s.name, convert(ids, text))
	} else {
		s.packer.Add(&c.Commit, s.name, convert(ids, integer))
	}
	c.After(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.recent = slices.Delete(s.recent, 0, 1)
	})
	return nil
}

func isText[T ID]() bool { return reflect.TypeFor[T]().Kind() == reflect.String }

func text[T ID](id T) string { return reflect.ValueOf(id).String() }

func integer[T ID](id T) int64 {
	value := reflect.ValueOf(id)
	if value.CanInt() {
		return value.Int()
	}
	return int64(value.Uint())
}

func convert[T, U any](values []T, f func(T) U) []U {
	converted := make([]U, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}
