package csvread

import (
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

// trim removes what shows as nothing from both ends of a cell.
func trim(s string) string {
	if s == "" || isVisibleASCII(s[0]) && isVisibleASCII(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, isBlank)
}

func isVisibleASCII(c byte) bool { return c-'!' <= '~'-'!' }

// isBlank includes the NULs that pad fixed-width exports, the end-of-file mark
// of DOS, the zero-width space and a stray BOM.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == 0 || r == '\x1a' || r == '\u200b' || r == '\uFEFF'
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
