package sqlload

import (
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
)

// A binaryFormat is how PostgreSQL's binary COPY spells the values of a type.
type binaryFormat uint8

const (
	noBinary binaryFormat = iota
	asText
	asBool
	asInt2
	asInt4
	asInt8
	asFloat4
	asNumeric
	asDate
	asTimestamp
	asUUID
	asJSONB
)

var binaryFormats = map[string]binaryFormat{
	"text": asText, "varchar": asText, "bpchar": asText, "citext": asText, "bytea": asText, "json": asText, "enum": asText,
	"bool": asBool, "int2": asInt2, "int4": asInt4, "int8": asInt8, "float4": asFloat4, "float8": asInt8, "numeric": asNumeric,
	"date": asDate, "timestamp": asTimestamp, "timestamptz": asTimestamp, "uuid": asUUID, "jsonb": asJSONB,
}

const (
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	year2000   = 946_684_800 * 1e6 // from which PostgreSQL counts
)

// A copyData encodes rows as COPY asks for them, so that the server works on some while the next are made.
type copyData struct {
	rows    []*Row
	buffer  []byte
	pending []byte // the part of it that has not been read
}

func newCopyData(rows []*Row, buffer []byte) *copyData {
	buffer = append(buffer[:0], copyHeader...)
	return &copyData{rows, buffer, buffer}
}

func (d *copyData) Read(p []byte) (int, error) {
	if len(d.pending) < len(p) && len(d.rows) > 0 {
		d.buffer = append(d.buffer[:0], d.pending...)
		for len(d.buffer) < len(p) && len(d.rows) > 0 {
			d.buffer, d.rows = appendRow(d.buffer, d.rows[0]), d.rows[1:]
		}
		d.pending = d.buffer
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	if len(d.pending) == 0 && len(d.rows) == 0 {
		return n, io.EOF
	}
	return n, nil
}

func appendRow(b []byte, row *Row) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(len(row.shape.columns)))
	var v value
	rest := row.packed
	for _, c := range row.shape.columns {
		rest = v.unpack(rest)
		b = append(b, 0xff, 0xff, 0xff, 0xff) // the length of a NULL
		if v.kind != null {
			start := len(b)
			b = c.binary.append(b, &v)
			binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
		}
	}
	return b
}

// append takes a value that fits its column.
func (f binaryFormat) append(b []byte, v *value) []byte {
	switch f {
	case asBool:
		return append(b, byte(v.number))
	case asInt2:
		return binary.BigEndian.AppendUint16(b, uint16(v.number))
	case asInt4:
		return binary.BigEndian.AppendUint32(b, uint32(v.number))
	case asInt8:
		return binary.BigEndian.AppendUint64(b, uint64(v.number))
	case asFloat4:
		return binary.BigEndian.AppendUint32(b, math.Float32bits(float32(v.float())))
	case asNumeric:
		d, _ := decimalOf(*v)
		return appendNumeric(b, d)
	case asDate:
		return binary.BigEndian.AppendUint32(b, uint32((v.number-year2000)/microsInDay))
	case asTimestamp:
		return binary.BigEndian.AppendUint64(b, uint64(v.number-year2000))
	case asUUID:
		b, _ = hex.AppendDecode(b, []byte(v.text))
		return b
	case asJSONB:
		b = append(b, 1) // the format's version
	}
	if v.kind == text {
		return append(b, v.text...)
	}
	return append(b, v.String()...)
}

// appendNumeric writes digits in groups of four, counted from the point, after the place of the first group.
func appendNumeric(b []byte, d decimal) []byte {
	before, after, sign := (len(d.whole)+3)/4, (len(d.fraction)+3)/4, 0
	if d.sign != "" {
		sign = 0x4000
	}
	for _, n := range [...]int{before + after, before - 1, sign, len(d.fraction)} {
		b = binary.BigEndian.AppendUint16(b, uint16(n))
	}
	b = appendGroups(b, d.whole, len(d.whole)-4*before, before)
	return appendGroups(b, d.fraction, 0, after)
}

// appendGroups reads zeros on either side of the digits.
func appendGroups(b []byte, digits string, at, groups int) []byte {
	for range groups {
		var group uint16
		for end := at + 4; at < end; at++ {
			group *= 10
			if at >= 0 && at < len(digits) {
				group += uint16(digits[at] - '0')
			}
		}
		b = binary.BigEndian.AppendUint16(b, group)
	}
	return b
}
