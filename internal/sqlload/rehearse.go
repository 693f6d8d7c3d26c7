package sqlload

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/sqlstore"
)

// A dry run writes each batch and undoes it, so it holds no lock for long. A later batch must still meet the
// rows of earlier ones. So each row that took or freed a unique value is noted under a digest of that value,
// and before a batch is tried, the rows that share a digest with it are written again.

// These bound the earlier rows that one batch may depend on.
const (
	maxRelated      = 100_000
	maxRelatedBytes = 32 << 20
)

// Rehearse starts a dry run of the batch's rows up to limit. It comes after Begin.
func (w *Writer) Rehearse(ctx context.Context, notes sqlstore.Notes, limit int) error {
	earlier, err := w.related(ctx, notes, w.rows.List[w.Decided():limit])
	if err != nil {
		return err
	}
	w.former, w.prefix = map[int64]*Row{}, append(w.prefix, "SAVEPOINT baton_dry_run")
	replay := &Writer{table: w.table, maxStep: w.maxStep, rows: &Rows{List: earlier}, tx: w.tx, prefix: w.prefix}
	for replay.Decided() < len(earlier) {
		if err := replay.Step(ctx, len(earlier)); err != nil {
			return err
		}
	}
	w.prefix = nil
	return replay.flush(ctx)
}

// undo ends a dry run, and returns the notes to keep of the rows from one on.
func (w *Writer) undo(ctx context.Context, from int) (notes []sqlstore.Seen, _ error) {
	for i := from; i < w.Decided(); i++ {
		row := &w.rows.List[i]
		former := w.former[row.Place]
		if row.Fate != Inserted && (row.Fate != Updated || former == nil && !w.table.updatesDiffer) {
			continue
		}
		digests := w.table.digests(row, row.Fate == Inserted)
		if former != nil {
			digests = append(digests, w.table.digests(former, false)...)
		}
		slices.Sort(digests)
		for _, digest := range slices.Compact(digests) {
			notes = append(notes, sqlstore.Seen{Digest: digest, Place: row.Place, Data: w.table.marshal(row)})
		}
	}
	w.prefix = []string{"ROLLBACK TO SAVEPOINT baton_dry_run"}
	return notes, w.flush(ctx)
}

// related returns, in order, the earlier rows on which some depend, and those on which these do.
func (w *Writer) related(ctx context.Context, notes sqlstore.Notes, rows []Row) ([]Row, error) {
	found, asked, known := map[int64]Row{}, map[int64]bool{}, shapes{}
	for size := 0; len(rows) > 0; {
		var digests []int64
		for i := range rows {
			for _, digest := range append(w.table.digests(&rows[i], !w.table.into.Update), w.table.references(&rows[i])...) {
				if !asked[digest] {
					asked[digest], digests = true, append(digests, digest)
				}
			}
		}
		var unreadable error
		rows = nil
		err := notes.Find(ctx, digests, func(note sqlstore.Seen) {
			if _, has := found[note.Place]; !has && note.Place > 0 && unreadable == nil && size <= maxRelatedBytes {
				found[note.Place], unreadable = w.table.unmarshal(note, known)
				rows, size = append(rows, found[note.Place]), size+len(note.Data)
			}
		})
		if err = cmp.Or(err, unreadable); err != nil {
			return nil, err
		}
		if len(found) > maxRelated || size > maxRelatedBytes {
			return nil, mistake("a dry run cannot follow rows that depend on more than %d earlier ones, or %d MiB of them: load the file without one", maxRelated, maxRelatedBytes>>20)
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Row) int { return cmp.Compare(a.Place, b.Place) }), nil
}

// readFormer reads the guarded values that a row's update is about to replace.
func (w *Writer) readFormer(ctx context.Context, row *Row) error {
	stored, into := make([]any, len(row.shape.guarded)), []any(nil)
	for i := range stored {
		into = append(into, &stored[i])
	}
	err := w.query(ctx, w.table.statement([]*Row{row}).former(), func(found sqlstore.Row) error { return found.Scan(into...) })
	values, packed := row.appendValues(nil), []byte(nil)
	for i, place := range row.shape.guarded {
		c := row.shape.columns[place]
		v, _ := valueOf(stored[i], false) // drivers give plain values
		if v.kind == bytes && c.class != bytesClass {
			v.kind = text
		}
		values[place], _ = c.fit(v)
	}
	for _, v := range values {
		packed = v.pack(packed)
	}
	if string(packed) != row.packed {
		w.former[row.Place] = &Row{shape: row.shape, packed: string(packed)}
	}
	return err
}

// marshal starts with a digest of the table's columns, since the rest means nothing with others.
func (t *Table) marshal(row *Row) []byte {
	return slices.Concat(t.layout.Sum(nil), []byte(row.shape.uses), []byte(row.packed))
}

func (t *Table) unmarshal(note sqlstore.Seen, known shapes) (Row, error) {
	rest, sameColumns := strings.CutPrefix(string(note.Data), string(t.layout.Sum(nil)))
	if !sameColumns {
		return Row{}, mistake("the columns of %s have changed since the dry run began: restart the job", t.quoted)
	}
	shape, err := known.of(t, []use(rest[:len(t.columns)]))
	return Row{Place: note.Place, shape: shape, packed: rest[len(t.columns):]}, err
}
