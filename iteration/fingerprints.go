package iteration

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/store"
)

// lookahead is more units than a source can read ahead of its loop: Batches holds one, as does each Nested.
const lookahead = 16

// A fingerprint tells whether a list, a page or a range is the one that a position was taken in.
type fingerprint struct {
	Count  int    `json:"count,omitzero"`
	Sum    uint64 `json:"sum,omitzero"`
	Before int    `json:"before,omitzero"` // items in earlier pages, or -1 if that is not known
	First  int64  `json:"first,omitzero"`
	Size   int64  `json:"size,omitzero"`
}

// An entry is a fingerprint as its loop keeps it.
type entry struct {
	fingerprint
	list, id string
	stored   bool     // Redis has some version of it
	pieces   []string // of the roster, to go when it does
	passedAt int64    // with so many units done, the cursor has left its list
}

func (e *entry) name() string { return e.list + " " + e.id }

// fingerprints are those of one loop. Its source may use them from any goroutine.
type fingerprints struct {
	run   *run.Run
	step  *run.Step
	begun atomic.Int64 // units, over all runs

	mu      sync.Mutex
	used    bool                // in this run
	earlier map[string][]*entry // from earlier runs, by list; a hand-written source may have several
	unsaved map[*entry]bool
	closed  []*entry // their lists have been read to the end, in this order
}

// find returns the entry that an earlier run made for a list, if one fits. Otherwise it returns a new one,
// and as changed the fingerprint that an earlier run saw instead, if any.
func (f *fingerprints) find(ctx context.Context, list string, fits func(fingerprint) bool) (e *entry, changed *fingerprint, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(ctx); err != nil {
		return nil, nil, err
	}
	earlier := f.earlier[list]
	if i := slices.IndexFunc(earlier, func(e *entry) bool { return fits(e.fingerprint) }); i >= 0 {
		e = earlier[i]
		f.earlier[list] = slices.Delete(earlier, i, i+1)
		return e, nil, nil
	}
	if len(earlier) > 0 {
		changed = &earlier[0].fingerprint
	}
	return &entry{list: list, id: store.NewStreamID()}, changed, nil
}

func (f *fingerprints) load(ctx context.Context) error {
	if f.used {
		return nil
	}
	f.earlier, f.unsaved = map[string][]*entry{}, map[*entry]bool{}
	if f.step.Resumed {
		stored, err := f.run.Progress().Fingerprints(ctx, f.step.Name)
		if err != nil {
			return err
		}
		for name, encoded := range stored {
			e := &entry{stored: true}
			e.list, e.id, _ = strings.Cut(name, " ")
			if err := json.Unmarshal([]byte(encoded), &e.fingerprint); err != nil {
				return err
			}
			f.earlier[e.list] = append(f.earlier[e.list], e)
		}
	}
	f.used = true
	return nil
}

// commit stores an entry, with whatever fill adds, and waits until Redis has it. A unit's [Key] is made from
// its position, so the list must be on record before any of its units runs.
func (f *fingerprints) commit(e *entry, fill func(*run.Commit)) error {
	return f.run.Aside(func(c *run.Commit) {
		fill(c)
		f.write(c, e)
	})
}

// commitWithCursor stores an entry with the loop's next commit, unless the cursor has passed it by then.
func (f *fingerprints) commitWithCursor(e *entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsaved[e] = true
}

func (f *fingerprints) write(c *run.Commit, e *entry) {
	encoded, _ := json.Marshal(e.fingerprint) // only numbers
	c.SaveFingerprint(f.step.Name, e.name(), encoded)
	e.stored = true
}

// close says that the source has given all of an entry's list. It goes once the cursor is surely past that.
func (f *fingerprints) close(e *entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	e.passedAt = f.begun.Load() + lookahead
	f.closed = append(f.closed, e)
}

func (f *fingerprints) save(c *run.Commit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used && f.step.Finished {
		c.ForgetAllLists(f.step.Name)
		return
	}
	var names, pieces []string
	for len(f.closed) > 0 && f.closed[0].passedAt <= f.step.Units {
		e := f.closed[0]
		f.closed = f.closed[1:]
		delete(f.unsaved, e)
		if e.stored {
			names, pieces = append(names, e.name()), append(pieces, e.pieces...)
		}
	}
	c.ForgetLists(f.step.Name, names, pieces)
	for e := range f.unsaved {
		f.write(c, e)
	}
	clear(f.unsaved)
}
