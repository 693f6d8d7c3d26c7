// Package csvwrite appends CSV to byte slices, without allocating, and keeps
// spreadsheets from running the text in it as formulas.
package csvwrite

import "strings"

// BOM is the mark by which Excel recognises UTF-8.
const BOM = "\uFEFF"

// A Format writes cells and rows. The zero value separates with commas, ends
// rows with a line feed and guards against formulas.
type Format struct {
	Comma    byte // an ASCII separator; zero means ','
	Verbatim bool // no guard, for machine readers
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
		dst = f.appendCell(dst, cell)
	}
	return endRow(dst, start)
}

// endRow ends the record that began at dst[start]. A lone empty cell is
// quoted, because readers skip blank lines.
func endRow(dst []byte, start int) []byte {
	if len(dst) == start {
		dst = append(dst, `""`...)
	}
	return append(dst, '\n')
}

// appendCell appends one cell, without a separator. Text that would run as a
// formula gets an apostrophe in front; a number such as -1.5 does not.
func (f Format) appendCell(dst []byte, cell string) []byte {
	if cell == "" {
		return dst
	}
	guard := !f.Verbatim && class[cell[0]]&suspect != 0 && isFormula(cell)
	if !guard && !f.needsQuotes(cell) {
		return append(dst, cell...)
	}
	dst = append(dst, '"')
	if guard {
		dst = append(dst, '\'')
	}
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
	separator             // a spreadsheet in some locale splits here
	suspect               // may begin a formula
)

var class = [256]uint8{
	'"': quoted, '\n': quoted | suspect, '\r': quoted | suspect,
	',': separator, ';': separator, '\t': separator | suspect,
	'=': suspect, '+': suspect, '-': suspect, '@': suspect, ' ': suspect,
	0xEF: suspect, // the first byte of the full-width signs
}

func (f Format) needsQuotes(cell string) bool {
	var seen uint8
	for i := range len(cell) {
		seen |= class[cell[i]]
	}
	if seen&quoted != 0 || cell[0] == ' ' {
		return true
	}
	if seen&separator != 0 && !f.Verbatim {
		return true
	}
	comma := f.Separator()
	return (seen&separator != 0 || class[comma]&separator == 0) && strings.IndexByte(cell, comma) >= 0
}

func isFormula(cell string) bool {
	cell = strings.TrimLeft(cell, " \t\r\n")
	for _, sign := range [...]string{"=", "@", "＝", "＠", "＋", "－"} {
		if strings.HasPrefix(cell, sign) {
			return true
		}
	}
	return len(cell) > 1 && (cell[0] == '+' || cell[0] == '-') && !isNumber(cell[1:])
}

// isNumber accepts digits with grouping and decimal marks, then perhaps an
// exponent or a percent sign.
func isNumber(s string) bool {
	const digits = "0123456789"
	s = strings.TrimRight(s, " ")
	rest := strings.TrimLeft(s, digits+".,")
	if !strings.ContainsAny(s[:len(s)-len(rest)], digits) {
		return false
	}
	if rest == "" || rest == "%" {
		return true
	}
	if rest[0] != 'e' && rest[0] != 'E' {
		return false
	}
	exponent := rest[1:]
	if exponent != "" && (exponent[0] == '+' || exponent[0] == '-') {
		exponent = exponent[1:]
	}
	return exponent != "" && strings.TrimLeft(exponent, digits) == ""
}
