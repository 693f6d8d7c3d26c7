package store

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
)

// A job ID is the time in 9 digits of base 32, a counter in 13, and the partition in 2 decimal ones.
// The counter starts at random in each process, so IDs are unique without Redis, whose counters can go
// back in a failover, and one process's IDs sort in the order it made them.
const (
	idLength   = 24
	timeDigits = 9
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
)

var idCounter atomic.Uint64

func init() { idCounter.Store(mathrand.Uint64() >> 1) }

// NewID returns an ID for a job in this partition.
func (p *Partition) NewID() string {
	var id [idLength]byte
	putBase32(id[:timeDigits], uint64(time.Now().UnixMilli()))
	putBase32(id[timeDigits:idLength-2], idCounter.Add(1))
	id[idLength-2], id[idLength-1] = '0'+byte(p.Index/10), '0'+byte(p.Index%10)
	return string(id[:])
}

func putBase32(digits []byte, n uint64) {
	for i := len(digits) - 1; i >= 0; i-- {
		digits[i] = idAlphabet[n&31]
		n >>= 5
	}
}

// The counter leaves its first digit in the lower half of the alphabet. An ID made for a SQL outbox has it
// in the upper half, so that any process knows that the job may still be on its way.
const outboxMark = len(idAlphabet) / 2

// PlaceInOutbox is [Store.Place] for a job that goes through a SQL outbox.
func (s *Store) PlaceInOutbox(spec *Spec) {
	id := []byte(s.Route(spec.Route).NewID())
	id[timeDigits] = idAlphabet[strings.IndexByte(idAlphabet, id[timeDigits])+outboxMark]
	spec.ID = string(id)
}

func isFromOutbox(id string) bool {
	return len(id) == idLength && strings.IndexByte(idAlphabet, id[timeDigits]) >= outboxMark
}

// CreatedAt returns when an ID was made, by its maker's clock.
func CreatedAt(id string) time.Time {
	var ms int64
	for i := range min(timeDigits, len(id)) {
		ms = ms<<5 | int64(strings.IndexByte(idAlphabet, id[i]))
	}
	return time.UnixMilli(ms)
}

// NewStreamID returns a random name for a stream of calls, such as a worker's.
func NewStreamID() string { return strings.ToLower(rand.Text()[:16]) }
