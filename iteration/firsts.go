package iteration

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/worker"
)

type keyDigest [16]byte

// A first is the row that first had a key of a [Distinct].
type first struct {
	digest keyDigest
	row    int64
}

// firsts are those of one loop. With no store, they all stay in memory.
type firsts struct {
	store firstStore

	mu       sync.Mutex
	reserved map[string]bool
	recent   map[keyDigest]int64 // given out, and perhaps not stored yet
	finished []first             // for the next commit
}

type firstStore interface {
	findFirsts(ctx context.Context, digests []keyDigest, rows map[keyDigest]int64) error
	expectFirst() // one more will be committed
}

// reserve returns what tells the keys of one Distinct from the others'.
func (f *firsts) reserve(scope, column string) (prefix string, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recent == nil {
		f.recent, f.reserved = map[keyDigest]int64{}, map[string]bool{}
	}
	prefix = scope + strconv.Quote(column)
	if f.reserved[prefix] {
		return "", worker.Permanent(fmt.Errorf("the source has two uses of Distinct for the column %q: give each a name of its own", column))
	}
	if len(f.reserved) < 1000 { // each parent of a Nested has a scope
		f.reserved[prefix] = true
	}
	return prefix, nil
}

// find looks in memory first, since a first that is committed meanwhile goes from there to the store.
func (f *firsts) find(ctx context.Context, digests []keyDigest) (map[keyDigest]int64, error) {
	rows := make(map[keyDigest]int64, len(digests))
	f.mu.Lock()
	for _, digest := range digests {
		if row, found := f.recent[digest]; found {
			rows[digest] = row
		}
	}
	f.mu.Unlock()
	if f.store == nil || len(digests) == 0 {
		return rows, nil
	}
	return rows, f.store.findFirsts(ctx, digests, rows)
}

func (f *firsts) begin(note first) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent[note.digest] = note.row
}

// finish and take belong to the handler's goroutine.
func (f *firsts) finish(note first) {
	if f.store != nil {
		f.finished = append(f.finished, note)
		f.store.expectFirst()
	}
}

func (f *firsts) take() []first {
	taken := f.finished
	f.finished = nil
	return taken
}

func (f *firsts) committed(notes []first) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, note := range notes {
		delete(f.recent, note.digest)
	}
}

// findFirsts implements firstStore, in Redis.
func (l *loop[T, C, R]) findFirsts(ctx context.Context, digests []keyDigest, rows map[keyDigest]int64) error {
	fields := make([]string, len(digests))
	for i, digest := range digests {
		fields[i] = string(digest[:])
	}
	stored, err := l.run.Progress().Firsts(ctx, l.step.Name, fields)
	for i, digits := range stored {
		if row, err := strconv.ParseInt(digits, 10, 64); err == nil {
			rows[digests[i]] = row
		}
	}
	return err
}

func (l *loop[T, C, R]) expectFirst() { l.run.Commits().Weigh(4) }

func (l *loop[T, C, R]) saveFirsts(c *run.Commit) {
	notes := l.firsts.take()
	if l.journal != nil || l.step.Finished && l.firsts.recent == nil {
		return
	}
	if l.step.Finished {
		c.ForgetFirsts(l.step.Name)
		return
	}
	if notes == nil {
		return
	}
	rows := make(map[string]int64, len(notes))
	for _, note := range notes {
		rows[string(note.digest[:])] = note.row
	}
	c.AddFirsts(l.step.Name, rows)
	c.After(func() { l.firsts.committed(notes) })
}

func (d keyDigest) head() int64 { return int64(binary.BigEndian.Uint64(d[:])) }

// seen gives the note a negative place, which tells it from a dry run's in the table that they share.
func (note first) seen() sqlstore.Seen {
	data := append(make([]byte, 0, 12), note.digest[8:]...)
	return sqlstore.Seen{Digest: note.digest.head(), Place: ^int64(binary.BigEndian.Uint32(note.digest[8:])), Data: binary.AppendVarint(data, note.row)}
}

// findFirsts implements firstStore, in the database.
func (l *sqlLoop[T, C, Tx]) findFirsts(ctx context.Context, digests []keyDigest, rows map[keyDigest]int64) error {
	heads := make([]int64, len(digests))
	for i, digest := range digests {
		heads[i] = digest.head()
	}
	return l.row.Notes().Find(ctx, heads, func(seen sqlstore.Seen) {
		if seen.Place < 0 {
			digest := append(binary.BigEndian.AppendUint64(nil, uint64(seen.Digest)), seen.Data[:8]...)
			rows[keyDigest(digest)], _ = binary.Varint(seen.Data[8:])
		}
	})
}

func (l *sqlLoop[T, C, Tx]) expectFirst() {}
