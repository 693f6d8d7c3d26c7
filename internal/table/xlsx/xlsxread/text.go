package xlsxread

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// appendUnescaped appends XML text with its entities and line ends resolved.
func (s *scanner) appendUnescaped(dst, raw []byte) []byte {
	for {
		at := bytes.IndexByte(raw, '&')
		if at < 0 {
			return appendLines(dst, raw)
		}
		dst = appendLines(dst, raw[:at])
		name, rest, closed := bytes.Cut(raw[at+1:], []byte(";"))
		r, known := entity(name)
		if !closed || !known {
			s.failf("the entity %.12q is not known", raw[at:])
			return dst
		}
		dst, raw = utf8.AppendRune(dst, r), rest
	}
}

func entity(name []byte) (rune, bool) {
	switch string(name) {
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "quot":
		return '"', true
	case "apos":
		return '\'', true
	}
	digits, numeric := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(string(digits), base, 31)
	return rune(n), numeric && err == nil && utf8.ValidRune(rune(n))
}

// appendLines appends text with CRLF and CR as LF, which XML asks for.
func appendLines(dst, text []byte) []byte {
	for {
		at := bytes.IndexByte(text, '\r')
		if at < 0 {
			return append(dst, text...)
		}
		dst = append(append(dst, text[:at]...), '\n')
		text = bytes.TrimPrefix(text[at+1:], []byte("\n"))
	}
}

// appendString is appendText for text that may hold _xHHHH_ escapes.
func (s *scanner) appendString(dst []byte) []byte {
	if plain := s.plainText(); plain != nil {
		dst = append(dst, plain...)
		s.pos += len(plain)
		s.endTag()
		return dst
	}
	start := len(dst)
	dst = s.appendText(dst)
	if !utf8.Valid(dst[start:]) {
		s.failf("some text is not valid UTF-8")
	}
	return dst[:start+len(decodeEscapes(dst[start:]))]
}

// plainText returns the text of the current element if it is all in the buffer,
// and is ASCII with nothing to unescape. Nearly every value is.
func (s *scanner) plainText() []byte {
	rest, n := s.buf[s.pos:], 0
	for n < len(rest) && rest[n] < utf8.RuneSelf && !endsPlainText[rest[n]] {
		n++
	}
	if s.empty || n+1 >= len(rest) || rest[n] != '<' || rest[n+1] != '/' {
		return nil
	}
	return rest[:n]
}

var endsPlainText = [utf8.RuneSelf]bool{'<': true, '&': true, '\r': true, '_': true}

// appendRichText appends the runs of an <si> or <is>, but not the phonetic ones.
// It stops appending once dst is longer than limit.
func (s *scanner) appendRichText(dst []byte, limit int) []byte {
	for s.child() {
		switch {
		case len(dst) > limit:
			s.skip()
		case s.is("t"):
			dst = s.appendString(dst)
		case s.is("r"):
			dst = s.appendRichText(dst, limit)
		default:
			s.skip()
		}
	}
	return dst
}

const escapeLength = len("_x000D_")

// decodeEscapes replaces each _xHHHH_ with its character, in place.
func decodeEscapes(text []byte) []byte {
	first := bytes.IndexByte(text, '_')
	if first < 0 {
		return text
	}
	decoded := text[:first]
	for rest := text[first:]; len(rest) > 0; {
		r, ok := escapeAt(rest)
		length := escapeLength
		if ok && utf16.IsSurrogate(r) {
			low, _ := escapeAt(rest[escapeLength:])
			r, length = utf16.DecodeRune(r, low), 2*escapeLength
			ok = r != utf8.RuneError
		}
		if ok {
			decoded, rest = utf8.AppendRune(decoded, r), rest[length:]
		} else {
			decoded, rest = append(decoded, rest[0]), rest[1:]
		}
	}
	return decoded
}

func escapeAt(text []byte) (rune, bool) {
	if len(text) < escapeLength || text[0] != '_' || text[1] != 'x' || text[6] != '_' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(n), err == nil
}

// parseIndex reads a number that is not negative and has at most nine digits.
func parseIndex(digits []byte) (n int, ok bool) {
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, len(digits) > 0 && len(digits) <= 9
}

func isTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }
