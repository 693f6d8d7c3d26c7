package sqlload

import (
	"fmt"
	"slices"
	"strings"
)

// A use is what a row does with one of the table's columns.
type use = byte

const (
	omitted use = iota
	written
	insertedOnly // an update leaves it alone
)

// A shape is the columns that some rows write. A statement takes rows of one shape.
type shape struct {
	uses    string    // by the table's columns
	columns []*column // in the order of a row's values
	names   string    // of those, quoted and joined

	// These are places in columns.
	key, updated, guarded []int

	copyable bool
	singly   bool // a bulk statement could succeed where single ones would not
}

// maxShapes bounds the memory of records whose keys keep changing.
const maxShapes = 1000

// shapes makes each shape once, so that rows of one shape can be told by a pointer.
type shapes map[string]*shape

func (known shapes) of(t *Table, uses []use) (*shape, error) {
	if s := known[string(uses)]; s != nil {
		return s, nil
	}
	s := &shape{uses: string(uses), copyable: !t.noCopy}
	var names []string
	for i, c := range t.columns {
		if uses[i] == omitted {
			continue
		}
		if c.generated {
			return nil, mistake("the database generates the column %q, so a row cannot give it: leave it out", c.name)
		}
		place := len(s.columns)
		s.columns, names, s.copyable = append(s.columns, c), append(names, c.quoted), s.copyable && c.binary != noBinary
		switch {
		case slices.Contains(t.key, c):
			s.key = append(s.key, place)
		case uses[i] == written && c.guarded:
			s.updated, s.guarded = append(s.updated, place), append(s.guarded, place)
		case uses[i] == written:
			s.updated = append(s.updated, place)
		}
	}
	if len(s.key) < len(t.key) {
		return nil, mistake("a row lacks a column of the Key %q", t.into.Key)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("a row has none of the columns of %s", t.quoted)
	}
	s.singly = t.insertsDiffer || t.key != nil && t.updatesDiffer || slices.ContainsFunc(t.selfKeys, func(k *constraint) bool { return !t.canFollow(k, uses) })
	if len(known) == maxShapes {
		clear(known)
	}
	s.names, known[s.uses] = strings.Join(names, ", "), s
	return s, nil
}

// A Fate is what became of a row.
type Fate uint8

// The fates.
const (
	Inserted Fate = iota
	Updated
	Skipped // its key exists, or a trigger dropped it
	Refused
)

// A Row is one that is ready to be written.
type Row struct {
	Place   int64 // its order in the load
	Fate    Fate
	Problem *Problem // if it was refused

	shape  *shape
	values []value
	former []value // in a dry run, those of guarded columns that its update changed
}

// Rows is a batch. The zero value is empty.
type Rows struct {
	List   []Row
	values []value
	Bytes  int // about what it takes in memory
}

// Reset empties the batch, and keeps its memory.
func (r *Rows) Reset() { r.List, r.values, r.Bytes = r.List[:0], r.values[:0], 0 }

// valueOf returns the row's value for a column, and whether it has one.
func (r *Row) valueOf(c *column) (value, bool) {
	if at := slices.Index(r.shape.columns, c); at >= 0 {
		return r.values[at], true
	}
	return value{}, false
}
