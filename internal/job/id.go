package job

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
)

// A job ID is the time in 9 digits of base 32, a counter in 13, and the partition in 2 decimal ones. That of
// a finaliser is longer: it is its job's, a hyphen and a number.
//
// The counter starts at random in each process, so IDs are unique without Redis, whose counters can go
// back in a failover, and one process's IDs sort in the order it made them.
const (
	IDLength = 24
	// MaxPartitions is what the two digits can name.
	MaxPartitions = 100

	timeDigits = 9
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
)

var idCounter atomic.Uint64

func init() { idCounter.Store(rand.Uint64() >> 1) }

// NewID returns an ID for a job in a partition.
func NewID(partition int) string {
	var id [IDLength]byte
	putBase32(id[:timeDigits], uint64(time.Now().UnixMilli()))
	putBase32(id[timeDigits:IDLength-2], idCounter.Add(1))
	id[IDLength-2], id[IDLength-1] = '0'+byte(partition/10), '0'+byte(partition%10)
	return string(id[:])
}

// IsID reports whether a text has the form of an ID.
func IsID(text string) bool { return len(text) >= IDLength && strings.Trim(text, idAlphabet+"-") == "" }

// PartitionDigits returns the part of an ID that names its partition, or "" if it is too short to be one.
func PartitionDigits(id string) string {
	if len(id) < IDLength {
		return ""
	}
	return id[IDLength-2 : IDLength]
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

// NewOutboxID is [NewID] for a job that goes through a SQL outbox.
func NewOutboxID(partition int) string {
	id := []byte(NewID(partition))
	id[timeDigits] = idAlphabet[strings.IndexByte(idAlphabet, id[timeDigits])+outboxMark]
	return string(id)
}

// IsOutboxID reports whether [NewOutboxID] made an ID.
func IsOutboxID(id string) bool {
	return len(id) == IDLength && strings.IndexByte(idAlphabet, id[timeDigits]) >= outboxMark
}

// CreatedAt returns when an ID was made, by its maker's clock.
func CreatedAt(id string) time.Time {
	var ms int64
	for i := range min(timeDigits, len(id)) {
		ms = ms<<5 | int64(strings.IndexByte(idAlphabet, id[i]))
	}
	return time.UnixMilli(ms)
}
