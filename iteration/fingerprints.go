package iteration

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
)

// A fingerprint tells whether a list, a page or a range is the one that a position was taken in.
type fingerprint struct {
	Count  int    `json:"count,omitzero"`
	Sum    uint64 `json:"sum,omitzero"`
	Before int    `json:"before,omitzero"` // items in earlier pages, or -1 if that is not known
	First  int64  `json:"first,omitzero"`
	Size   int64  `json:"size,omitzero"`
	Since  int64  `json:"since,omitzero"` // units that had begun when it was taken
}

// An entry is a fingerprint as its loop keeps it.
type entry struct {
	fingerprint
	list, id string
	stored   bool     // Redis has some version of it
	pieces   []string // the pieces of its roster, which are removed with it
}

func (e *entry) name() string { return e.list + " " + e.id }

// fingerprints are those of one loop. Its source may use them from any goroutine.
type fingerprints struct {
	run       *run.Run
	step      *run.Step
	begun     atomic.Int64 // units, over all runs
	resumedAt int64        // units that earlier runs finished

	mu      sync.Mutex
	used    bool                // in this run
	earlier map[string][]*entry // from earlier runs, by list; a hand-written source may have several
	keyed   map[string]bool     // the scopes in which this run has read a Keyed list
	unsaved map[*entry]bool
	passed  []*entry // those that the cursor has passed since the last commit
}

// A visit describes a source that is about to read a list, a page or a range.
type visit struct {
	cursor reflect.Type // of that source
	token  string       // of a page
	midway bool         // the source resumes from a position inside it
}

// find returns the entry that an earlier run made for this list, if one fits, and otherwise a new one.
// If earlier units ran on a different list in its place, changed is the fingerprint of that list.
func (s *scope) find(ctx context.Context, v visit, fits func(fingerprint) bool) (e *entry, changed *fingerprint, err error) {
	f, list := s.fingerprints, subname(s.name, []byte(v.token))
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(ctx); err != nil {
		return nil, nil, err
	}
	fresh := &entry{list: list, id: script.NewToken(), fingerprint: fingerprint{Since: f.begun.Load()}}
	earlier := f.earlier[list]
	if !v.midway && (len(earlier) == 0 || !holds(s.cursor, v.cursor, 6)) {
		return fresh, nil, nil
	}
	if i := slices.IndexFunc(earlier, func(e *entry) bool { return fits(e.fingerprint) }); i >= 0 {
		e = earlier[i]
		f.earlier[list] = slices.Delete(earlier, i, i+1)
		return e, nil, nil
	}
	// A hand-written source may read several lists in turn, and not come again to those that are done.
	certain := v.midway || !s.resumed || v.token != "" && s.cursor == v.cursor
	for _, other := range earlier {
		if certain || other.Since >= f.resumedAt {
			return fresh, &other.fingerprint, nil
		}
	}
	return fresh, nil, nil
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
	return f.run.Commits().Write(func(c *run.Commit) {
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

// forget removes entries with the loop's next commit, whose cursor is past their lists.
func (f *fingerprints) forget(entries []*entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.passed = append(f.passed, entries...)
}

func (f *fingerprints) save(c *run.Commit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used && f.step.Finished {
		c.ForgetAllLists(f.step.Name)
		return
	}
	var names, pieces []string
	for _, e := range f.passed {
		delete(f.unsaved, e)
		if e.stored {
			names, pieces = append(names, e.name()), append(pieces, e.pieces...)
		}
	}
	f.passed = nil
	c.ForgetLists(f.step.Name, names, pieces)
	for e := range f.unsaved {
		f.write(c, e)
	}
	clear(f.unsaved)
}
