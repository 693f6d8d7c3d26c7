package sqlload

import (
	"fmt"
	"slices"
	"strings"
)

// A use is what a row does with one of the table's columns.
type use = byte

const (
	omitted        use = iota
	leftToDatabase     // on purpose, so a row that does this with its key is new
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
	lacksKey := false
	for i, c := range t.columns {
		isKey := slices.Contains(t.key, c)
		if uses[i] < written {
			lacksKey = lacksKey || isKey && uses[i] == omitted
			continue
		}
		if c.generated && !isKey {
			return nil, mistake("the database generates the column %q, so a row cannot give it: leave it out", c.name)
		}
		if c.obstacle != "" {
			return nil, mistake("the column %q cannot be loaded, because %s", c.name, c.obstacle)
		}
		place := len(s.columns)
		s.columns, names, s.copyable = append(s.columns, c), append(names, c.quoted), s.copyable && c.binary != noBinary && !c.generated
		s.singly = s.singly || t.key != nil && c.noUnion
		switch {
		case isKey:
			s.key = append(s.key, place)
		case uses[i] == written && c.guarded:
			s.updated, s.guarded = append(s.updated, place), append(s.guarded, place)
		case uses[i] == written:
			s.updated = append(s.updated, place)
		}
	}
	if len(s.key) < len(t.key) {
		s.key = nil
	}
	if lacksKey {
		return nil, mistake("a row lacks a column of the Key %q", t.into.Key)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("a row has none of the columns of %s", t.quoted)
	}
	s.singly = s.singly || t.insertsDiffer || t.key != nil && t.updatesDiffer || slices.ContainsFunc(t.selfKeys, func(k *constraint) bool { return !t.canFollow(k, uses) })
	if len(known) == maxShapes {
		clear(known)
	}
	s.names, known[s.uses] = strings.Join(names, ", "), s
	return s, nil
}
