package sqlload

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/internal/sqlstore"
)

// Digests tell which rows may have to do with each other. They err towards being equal: only the database knows
// which values really are.

// digests returns one for each unique value that a row has.
func (t *Table) digests(row *Row, isNew bool) (digests []int64) {
	for _, k := range t.constraints {
		switch {
		case !k.isUnique():
		case isNew && slices.ContainsFunc(k.columns, func(c *column) bool { return row.getsUnmatched(c, k) }):
		case k.sort == otherUnique && t.into.Update && !row.hasAll(k.columns) && row.hasCondition():
			digests = append(digests, int64(xxhash.Sum64String(k.name))) // it may take or free any of the index's values
		default:
			digests = appendDigest(digests, row, k, k.columns, k.columns)
		}
	}
	return digests
}

func (r *Row) hasAll(columns []*column) bool {
	return !slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(r.shape.columns, c) })
}

// getsUnmatched reports whether the database gives a new row a value that no other row has.
func (r *Row) getsUnmatched(c *column, k *constraint) bool {
	getsNull := !c.hasDefault && !c.generated && !k.nullsEqual && k.sort == plainKey
	return (c.hasSequence || getsNull) && !slices.Contains(r.shape.columns, c)
}

func (r *Row) hasCondition() bool {
	return slices.ContainsFunc(r.shape.columns, func(c *column) bool { return c.inCondition })
}

// references returns the digests of the values that a row refers to in its own table.
func (t *Table) references(row *Row) (digests []int64) {
	for _, k := range t.selfKeys {
		if !slices.Contains(k.referred, nil) {
			digests = appendDigest(digests, row, k, k.columns, k.referred)
		}
	}
	return digests
}

// appendDigest sums a row's values in some columns as if they were in others, whatever the columns' order.
func appendDigest(digests []int64, row *Row, k *constraint, own, as []*column) []int64 {
	var sum uint64
	for i, c := range own {
		v, has := row.valueOf(c)
		if has && v.kind == null && !k.nullsEqual { // it conflicts with nothing, and refers to nothing
			return digests
		}
		if has {
			sum += xxhash.Sum64String(as[i].name + "\t" + c.blurred(v))
		}
	}
	if sum == 0 {
		return digests
	}
	return append(digests, int64(sum))
}

// blurred spells a value so that those which a collation or an index on lower() may take for one are equal.
func (c *column) blurred(v value) string {
	v.offset = 0
	if v.kind == integer {
		return v.String()
	}
	if c.class == decimalClass && strings.Contains(v.text, ".") {
		return strings.TrimSuffix(strings.TrimRight(v.text, "0"), ".")
	}
	blurred := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(v.String()))
	return strings.ReplaceAll(strings.ReplaceAll(blurred, "ß", "s"), "ss", "s")
}

// beforeForwardReference cuts rows off before the first that an earlier one refers to. A foreign key is checked at
// the end of a statement, and would let that earlier row pass.
func (t *Table) beforeForwardReference(rows []*Row) []*Row {
	if t.selfKeys == nil || rows[0].shape.singly {
		return rows
	}
	wanted := map[int64]bool{}
	var digests []int64
	for i, row := range rows {
		digests = digests[:0]
		for _, k := range t.selfKeys {
			digests = appendDigest(digests, row, k, k.referred, k.referred)
		}
		if slices.ContainsFunc(digests, func(digest int64) bool { return wanted[digest] }) {
			return rows[:i]
		}
		for _, digest := range t.references(row) {
			wanted[digest] = true
		}
	}
	return rows
}

// canFollow reports whether rows that use some columns show all that a foreign key to their own table compares.
func (t *Table) canFollow(k *constraint, uses []use) bool {
	if t.dialect == sqlstore.MySQL && t.key == nil {
		return true // it checks each row as it inserts it
	}
	if !slices.ContainsFunc(k.columns, func(c *column) bool { return uses[c.index] >= written || c.hasDefault || c.generated }) {
		return !t.updatesDiffer && !slices.Contains(k.referred, nil) // new rows refer to nothing, unless a trigger says so
	}
	for i, own := range k.columns {
		to := k.referred[i]
		if to == nil || uses[own.index] != written || uses[to.index] != written || own.class != to.class || own.class == otherClass {
			return false
		}
	}
	return !t.updatesDiffer
}
