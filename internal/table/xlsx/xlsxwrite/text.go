package xlsxwrite

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxText is the most text that a cell holds, in UTF-16 units.
const MaxText = 32_767

// AppendText appends text, which no spreadsheet will take for a number or a formula.
func (c Cells) AppendText(dst []byte, text string) ([]byte, error) {
	return c.appendText(dst, text, textStyle)
}

func (c Cells) appendText(dst []byte, text string, s style) ([]byte, error) {
	switch {
	case text == "":
		return c.AppendEmpty(dst), nil
	case !utf8.ValidString(text):
		return nil, errors.New("the text is not valid UTF-8: mend it, for example with strings.ToValidUTF8")
	case len(text) > MaxText && units(text) > MaxText:
		return nil, fmt.Errorf("the text has %d characters, and a cell holds %d: shorten it, or export as CSV", units(text), MaxText)
	}
	return appendValidText(dst, text, s), nil
}

// appendPlainText is for text that is known to fit a cell.
func appendPlainText(dst []byte, text string) []byte { return appendValidText(dst, text, textStyle) }

func appendValidText(dst []byte, text string, s style) []byte {
	dst = append(s.appendTag(dst), ` t="inlineStr"><is><t`...)
	if text[0] <= ' ' || text[len(text)-1] <= ' ' {
		dst = append(dst, ` xml:space="preserve"`...)
	}
	dst = appendEscaped(append(dst, '>'), text)
	return append(dst, "</t></is></c>"...)
}

func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// mayNeedEscape marks the bytes that appendEscaped has to look at.
var mayNeedEscape = func() (table [256]bool) {
	for c := range ' ' {
		table[c] = true
	}
	for _, c := range []byte("&<>\"_\xef") {
		table[c] = true
	}
	return table
}()

// appendEscaped writes as _xHHHH_ what XML cannot hold, and an underscore that
// could be taken for the start of such an escape.
func appendEscaped(dst []byte, text string) []byte {
	copied := 0
	for i := range len(text) {
		if !mayNeedEscape[text[i]] {
			continue
		}
		dst = append(dst, text[copied:i]...)
		r, size := utf8.DecodeRuneInString(text[i:])
		copied = i + size
		switch {
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case r == '"':
			dst = append(dst, "&quot;"...)
		case r == '\n' || r == '\t':
			dst = fmt.Appendf(dst, "&#%d;", r)
		case r < ' ', r == 0xFFFE, r == 0xFFFF, r == '_' && beginsEscape(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", r)
		default:
			dst = append(dst, text[i:copied]...)
		}
	}
	return append(dst, text[copied:]...)
}

// beginsEscape is generous, since LibreOffice also takes fewer than four digits.
func beginsEscape(text string) bool {
	return len(text) > 2 && text[1] == 'x' && strings.IndexByte("0123456789abcdefABCDEF", text[2]) >= 0
}
