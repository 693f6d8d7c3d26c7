package wording

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Capital starts a text with a capital letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Clip keeps so many characters of a text, and marks a cut.
func Clip(text string, width int) string {
	return markCut(fmt.Sprintf("%.*s", width, text), text)
}

// ClipLine is [Clip], and also cuts at the end of the first line.
func ClipLine(text string, width int) string {
	line, _, _ := strings.Cut(text, "\n")
	return markCut(fmt.Sprintf("%.*s", width, line), text)
}

func markCut(short, whole string) string {
	if len(short) < len(whole) {
		return short + "…"
	}
	return whole
}
