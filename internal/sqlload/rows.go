package sqlload

import (
	"encoding/binary"
	"slices"
	"strings"
)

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
	packed string // its values
}

// Rows is a batch. The zero value is empty.
type Rows struct {
	List  []Row
	Bytes int // of their values

	// Values are packed into large blocks, which take a third of the room and none of the collector's time.
	block strings.Builder
}

const blockSize = 64 << 10

// Reset empties the batch.
func (r *Rows) Reset() {
	clear(r.List)
	r.List, r.Bytes = r.List[:0], 0
}

func (r *Rows) add(place int64, shape *shape, packed []byte) {
	if r.block.Cap()-r.block.Len() < len(packed) {
		r.block.Reset()
		r.block.Grow(max(min(2*r.Bytes, blockSize), len(packed)))
	}
	r.block.Write(packed)
	r.List = append(r.List, Row{Place: place, shape: shape, packed: r.block.String()[r.block.Len()-len(packed):]})
	r.Bytes += len(packed)
}

// pack appends the value's kind, and then what that kind has.
func (v *value) pack(b []byte) []byte {
	b = append(b, byte(v.kind))
	switch v.kind {
	case null:
		return b
	case text, bytes:
		return append(binary.LittleEndian.AppendUint32(b, uint32(len(v.text))), v.text...)
	case instant:
		b = binary.LittleEndian.AppendUint32(b, uint32(v.offset))
	}
	return binary.LittleEndian.AppendUint64(b, uint64(v.number))
}

// unpack reads what pack wrote, and returns the rest.
func (v *value) unpack(s string) string {
	*v, s = value{kind: kind(s[0])}, s[1:]
	switch v.kind {
	case null:
		return s
	case text, bytes:
		end := 4 + binary.LittleEndian.Uint32([]byte(s[:4]))
		v.text = s[4:end]
		return s[end:]
	case instant:
		v.offset, s = int32(binary.LittleEndian.Uint32([]byte(s[:4]))), s[4:]
	}
	v.number = int64(binary.LittleEndian.Uint64([]byte(s[:8])))
	return s[8:]
}

// appendValues adds the row's, in the order of its shape's columns.
func (r *Row) appendValues(values []value) []value {
	for rest := r.packed; rest != ""; {
		values = append(values, value{})
		rest = values[len(values)-1].unpack(rest)
	}
	return values
}

// valueOf returns the row's value for a column, and whether it has one.
func (r *Row) valueOf(c *column) (v value, has bool) {
	at, rest := slices.Index(r.shape.columns, c), r.packed
	for range at + 1 {
		rest = v.unpack(rest)
	}
	return v, at >= 0
}
