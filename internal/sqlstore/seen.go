package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// Seen is a note of a row that a loop has passed, under the digest of one of its values. Such notes find
// duplicates and let a dry run meet its earlier rows. They commit with the cursor, and go when the loop ends.
type Seen struct {
	Digest int64
	Place  int64
	Data   []byte
}

// Notes reads those of a loop.
type Notes struct {
	tables
	loop  string
	count int64
	added *filter // nil if an earlier run has left notes
}

// Notes reads through the pool, and is safe for concurrent use.
func (l *Loop[Tx]) Notes() Notes { return Notes{l.db.pool(), l.id, l.seen.Load(), l.added} }

// NotesInTx reads through the transaction that is open.
func (l *Loop[Tx]) NotesInTx() Notes {
	return Notes{l.db.within(l.open.Tx), l.id, l.seen.Load(), l.added}
}

// Find calls each for every note that has one of the digests.
func (n Notes) Find(ctx context.Context, digests []int64, each func(Seen)) error {
	if n.count == 0 {
		return nil
	}
	var note Seen
	if n.added != nil {
		digests = slices.DeleteFunc(slices.Clone(digests), n.added.lacks)
	}
	for some := range slices.Chunk(digests, 1000) {
		list := make([]string, len(some))
		for i, digest := range some {
			list[i] = strconv.FormatInt(digest, 10)
		}
		query, args := "SELECT digest, place, data FROM baton_seen WHERE loop_id = ? AND digest IN ("+strings.Join(list, ",")+")", []any{n.loop}
		if n.dialect == Postgres {
			// A plan is kept by its text, so the comment replaces one that was made while the table was small.
			query = fmt.Sprintf("SELECT found.* FROM unnest(?::text::int8[]) wanted, LATERAL "+
				"(SELECT digest, place, data FROM baton_seen WHERE loop_id = ? AND digest = wanted OFFSET 0) found -- %d", bits.Len64(uint64(n.count)))
			args = []any{"{" + strings.Join(list, ",") + "}", n.loop}
		}
		err := n.query(ctx, query, args, []any{&note.Digest, &note.Place, &note.Data}, func() {
			each(note)
			note.Data = nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addSeen goes in the order of the index, which touches each of its pages once.
func (l *Loop[Tx]) addSeen(ctx context.Context, notes []Seen) error {
	slices.SortFunc(notes, func(a, b Seen) int { return cmp.Compare(a.Digest, b.Digest) })
	if l.added != nil {
		l.added.add(notes)
	}
	bulk := l.Bulk()
	if bulk.Copy != nil {
		_, err := bulk.Copy(ctx, bytes.NewReader(copyLines(l.id, notes)), "COPY baton_seen (loop_id, digest, place, data) FROM STDIN")
		return explain(err)
	}
	t := tables{bulk.Prepared, l.db.Dialect}
	for len(notes) > 0 {
		n, size := 0, 0
		for ; n < min(len(notes), 256) && size < sliceBytes; n++ {
			size += len(notes[n].Data)
		}
		n = 1 << (bits.Len(uint(n)) - 1) // so that few statements need preparing
		args := make([]any, 0, 4*n)
		for _, note := range notes[:n] {
			args = append(args, l.id, note.Digest, note.Place, note.Data)
		}
		if _, err := t.exec(ctx, "INSERT INTO baton_seen (loop_id, digest, place, data) VALUES "+list("(?, ?, ?, ?)", n), args...); err != nil {
			return err
		}
		notes = notes[n:]
	}
	return nil
}

// copyLines writes notes in the text format of COPY.
func copyLines(loop string, notes []Seen) []byte {
	const numbers = 48 // the most that two take, with the punctuation
	size := 0
	for _, note := range notes {
		size += len(loop) + numbers + hex.EncodedLen(len(note.Data))
	}
	lines := make([]byte, 0, size)
	for _, note := range notes {
		lines = append(lines, loop...)
		lines = strconv.AppendInt(append(lines, '\t'), note.Digest, 10)
		lines = strconv.AppendInt(append(lines, '\t'), note.Place, 10)
		lines = hex.AppendEncode(append(lines, "\t\\\\x"...), note.Data)
		lines = append(lines, '\n')
	}
	return lines
}

// ForgetSeen removes the notes of a loop that has read its source to the end. First it records that, since no
// later run may read on without them. It can be cut short and repeated.
func (l *Loop[Tx]) ForgetSeen(ctx context.Context) error {
	if l.seen.Load() == 0 {
		return nil
	}
	row, err := l.read(ctx)
	if err == nil && !row.state.Ended {
		row.state.Ended = true
		_, err = l.Begin(ctx)
		if err == nil {
			err = l.Commit(ctx, row.state, nil, nil, nil)
		}
		l.Rollback()
	}
	if err != nil {
		return err
	}
	return l.db.pool().forgetSeen(ctx, l.id, l.seen.Load())
}

// forgetSeen removes about ten thousand notes a statement, of so many in all. Digests are spread evenly.
func (t tables) forgetSeen(ctx context.Context, loop string, count int64) error {
	width := uint64(math.MaxUint64) >> bits.Len64(uint64(count/10_000))
	for from := int64(math.MinInt64); count > 0; from += int64(width) + 1 {
		to := from + int64(width)
		if _, err := t.exec(ctx, "DELETE FROM baton_seen WHERE loop_id = ? AND digest BETWEEN ? AND ?", loop, from, to); err != nil || to == math.MaxInt64 {
			return err
		}
	}
	return nil
}
