package table

import (
	"strings"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// blanks show as nothing: Unicode's spaces, the zero-width space, a stray BOM,
// the NULs that pad fixed-width exports and the end-of-file mark of DOS.
const blanks = " \t\n\v\f\r\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a" +
	"\u2028\u2029\u202f\u205f\u3000\u200b\uFEFF\x00\x1a"

// beginsBlank and endsBlank mark the first and last bytes of the blanks.
var beginsBlank, endsBlank = func() (first, last [256]bool) {
	for blank := range strings.SplitSeq(blanks, "") {
		first[blank[0]], last[blank[len(blank)-1]] = true, true
	}
	return first, last
}()

// Trim removes the blanks round a cell.
func Trim(s string) string {
	if s == "" || !beginsBlank[s[0]] && !endsBlank[s[len(s)-1]] {
		return s
	}
	return strings.Trim(s, blanks)
}

// AllBlank reports whether cells show as nothing.
func AllBlank(cells []string) bool {
	for _, cell := range cells {
		if Trim(cell) != "" {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// unusual marks the bytes that can give normalize work: CR, and the first bytes
// of all but Latin, Cyrillic, common Han and whole Hangul syllables.
var unusual = func() (table [256]byte) {
	table['\r'] = 1
	for c := 0xCC; c < len(table); c++ {
		if c != 0xD0 && c != 0xD1 && (c < 0xE4 || c > 0xED) {
			table[c] = 1
		}
	}
	return table
}()

func isUsual(s string) bool {
	var seen byte
	for i := range len(s) {
		seen |= unusual[s[i]]
	}
	return seen == 0
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// nameVariants are the ideographs that NFC would replace by their common
// forms. People's names are written with them.
var nameVariants = runes.Predicate(func(r rune) bool {
	return 0xF900 <= r && r <= 0xFAFF || 0x2F800 <= r && r <= 0x2FA1F
})

// normalize makes text the same whichever system saved it: line breaks are LF,
// and accents are joined to their letters.
func normalize(s string) string {
	if isUsual(s) {
		return s
	}
	if strings.Contains(s, "\r") {
		s = lineBreaks.Replace(s)
	}
	if norm.NFC.QuickSpanString(s) == len(s) {
		return s
	}
	joined, _, _ := transform.String(runes.If(nameVariants, nil, norm.NFC), s) // NFC cannot fail
	return joined
}

// narrow turns full-width digits, letters and signs into ASCII.
func narrow(s string) string {
	if isUsual(s) {
		return s
	}
	return width.Fold.String(s)
}
