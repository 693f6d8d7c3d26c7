package script

import (
	"crypto/rand"
	"strings"
)

// A Sequence numbers the calls of one stream, so that a script can tell a repeat from the next call: see
// lib/streams.lua. A request embeds it. A call that failed is sent again under the same number.
type Sequence struct {
	Stream string
	Seq    Digits
}

// NewSequence returns the first call of a new stream.
func NewSequence() Sequence { return Sequence{NewToken(), 1} }

// Take returns the number for a call, and moves on to the next.
func (s *Sequence) Take() Sequence {
	taken := *s
	s.Seq++
	return taken
}

// NewToken returns a random name, such as a worker's or a stream's.
func NewToken() string { return strings.ToLower(rand.Text()[:16]) }
