package input

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// A Problem is one reason why a row could not be read.
type Problem struct {
	Code, Column, Value, Message string
	Cell                         int // counted from 1; zero if it is about the whole row
}

// The codes of problems. Applications translate by them, so they never change.
const (
	Malformed       = "malformed"
	Ragged          = "ragged"
	BadEncoding     = "encoding"
	Required        = "required"
	Invalid         = "invalid"
	InvalidNumber   = "invalid_number"
	AmbiguousNumber = "ambiguous_number"
	InvalidDate     = "invalid_date"
	AmbiguousDate   = "ambiguous_date"
	InvalidBoolean  = "invalid_boolean"
	Formula         = "formula"
	RepeatedHeader  = "repeated_header"
)

// Excerpt returns valid UTF-8 that is short enough for a report.
func Excerpt(text string) string {
	const limit = 200
	if len(text) > limit {
		end := limit
		for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// RecordLimit checks the option MaxRecordSize, and gives it its default. More
// than 512 MiB counts as that, so that math.MaxInt asks for the most there is.
func RecordLimit(size int) (int, error) {
	if size < 0 {
		return 0, Refuse("MaxRecordSize is %d: it cannot be negative", size)
	}
	return min(cmp.Or(size, 1<<20), 512<<20), nil
}
