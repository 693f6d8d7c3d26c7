// Package csvwrite appends CSV to byte slices, without allocating, and keeps
// spreadsheets from running the text in it as formulas.
package csvwrite

import "strings"

// BOM is the mark by which Excel recognises UTF-8.
const BOM = "\uFEFF"

// A Format writes cells and rows. The zero value separates with commas, ends
// rows with a line feed and guards against formulas.
type Format struct {
	Comma    byte      // an ASCII separator; zero means ','
	Verbatim bool      // no guard, for machine readers
	Spelling *Spelling // nil writes values as Go does
}

// Separator returns the byte that goes between two cells.
func (f Format) Separator() byte {
	if f.Comma == 0 {
		return ','
	}
	return f.Comma
}

// AppendRow appends cells as one record.
func (f Format) AppendRow(dst []byte, cells ...string) []byte {
	start, comma := len(dst), f.Separator()
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, comma)
		}
		if i == 0 && f.misleadsAtStart(cell) {
			dst = appendQuoted(dst, "", cell)
		} else {
			dst = f.appendCell(dst, cell)
		}
	}
	return f.EndRow(dst, start)
}

// misleadsAtStart reports text that, bare at the start of a file, would be taken
// for something else. Excel takes ID for the mark of a SYLK file.
func (f Format) misleadsAtStart(cell string) bool {
	return strings.HasPrefix(cell, "sep=") || !f.Verbatim && strings.HasPrefix(cell, "ID")
}

// EndRow ends the record that began at dst[start]. A lone empty cell is
// quoted, because readers skip blank lines.
func (Format) EndRow(dst []byte, start int) []byte {
	if len(dst) == start {
		dst = append(dst, `""`...)
	}
	return append(dst, '\n')
}

// appendCell appends one cell, without a separator. Text that would run as a
// formula gets an apostrophe in front; a number such as -1.5 does not.
func (f Format) appendCell(dst []byte, cell string) []byte {
	switch {
	case cell == "":
		return dst
	case !f.Verbatim && needsGuard(cell):
		return appendQuoted(dst, "'", cell)
	case f.needsQuotes(cell):
		return appendQuoted(dst, "", cell)
	}
	return append(dst, cell...)
}

func appendQuoted(dst []byte, guard, cell string) []byte {
	dst = append(append(dst, '"'), guard...)
	for {
		i := strings.IndexByte(cell, '"')
		if i < 0 {
			break
		}
		dst = append(append(dst, cell[:i+1]...), '"')
		cell = cell[i+1:]
	}
	return append(append(dst, cell...), '"')
}

const (
	quoted    = 1 << iota // always needs quotes
	separator             // some reader splits here
	suspect               // may begin a formula
)

var class = [256]uint8{
	'"': quoted, '\n': quoted | suspect, '\r': quoted | suspect,
	',': separator, ';': separator, '|': separator, '\t': separator | suspect,
	'=': suspect, '+': suspect, '-': suspect, '@': suspect, ' ': suspect, '\'': suspect,
	0xEF: suspect, // the first byte of the full-width signs
}

func (f Format) needsQuotes(cell string) bool {
	var seen uint8
	for i := range len(cell) {
		seen |= class[cell[i]]
	}
	if seen&quoted != 0 || cell[0] == ' ' || strings.HasPrefix(cell, BOM) { // readers drop a bare BOM
		return true
	}
	if seen&separator != 0 && !f.Verbatim {
		return true
	}
	comma := f.Separator()
	return (seen&separator != 0 || class[comma]&separator == 0) && strings.IndexByte(cell, comma) >= 0
}
