package saved

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
)

// One unit can record more IDs or row errors than a script should add at once. Its commit then goes in
// three phases, each a run of ordinary commits:
//
//  1. The additions are cut into parts, and stored where nothing reads them.
//  2. One commit writes everything else, such as the cursor, and the number of parts. This decides it.
//  3. Each part is applied and removed.
//
// A crash before the decision leaves parts that count for nothing. After it, the job's next run applies
// those that are left before it calls the handler.

const (
	// CommitWeight is the weight of a commit that holds Redis for a few milliseconds. One unit of
	// weight costs it up to half a microsecond.
	CommitWeight = 8000
	// BytesPerWeight is how many bytes weigh as much as a short value.
	BytesPerWeight = 128

	recordWeight  = 32
	commandWeight = 4
	partsKey      = "parts"
	decidedField  = "decided"
)

// Split returns the commits to send in place of c, which is c alone unless it is too heavy. The counts
// are those that Redis has so far.
func (c *Commit) Split(done, failed int64) []*Commit {
	var rest, additions []write
	weight := 0
	for _, w := range c.writes {
		if w.valueWeight == 0 {
			rest = append(rest, w)
			continue
		}
		additions = append(additions, w)
		weight += w.weight()
	}
	if weight <= 2*CommitWeight {
		return []*Commit{c}
	}
	parts := cutIntoParts(additions)
	var commits []*Commit
	for i, part := range parts {
		storing := &Commit{Done: done, Failed: failed}
		storing.write("HSET", untilEnd, partsKey, i, encodePart(part))
		commits = append(commits, storing)
	}
	decision := &Commit{Advanced: c.Advanced, Done: c.Done, Failed: c.Failed, steps: c.steps, writes: rest}
	decision.write("HSET", untilEnd, partsKey, decidedField, len(parts))
	commits = append(commits, decision)
	for i, part := range parts {
		applying := &Commit{Done: c.Done, Failed: c.Failed}
		applying.applyPart(part, i, len(parts))
		commits = append(commits, applying)
	}
	return commits
}

func (w write) weight() int {
	if w.valueWeight == 0 {
		w.valueWeight = commandWeight // each value may be a child, or a step
	}
	return commandWeight + w.weigh(w.values)
}

func (w write) weigh(values []any) int {
	size := 0
	for _, value := range values {
		switch value := value.(type) {
		case string:
			size += len(value)
		case *string:
			size += len(*value)
		case []byte:
			size += len(value)
		}
	}
	return w.valueWeight*len(values) + size/BytesPerWeight
}

func cutIntoParts(writes []write) (parts [][]write) {
	weight := CommitWeight
	for _, w := range writes {
		for len(w.values) > 0 {
			if weight >= CommitWeight {
				parts, weight = append(parts, nil), 0
			}
			n := 0
			for ; n < len(w.values) && weight < CommitWeight; n += 2 { // a score stays with its member
				weight += w.weigh(w.values[n:min(n+2, len(w.values))])
			}
			n = min(n, len(w.values))
			piece := w
			piece.values, w.values = w.values[:n], w.values[n:]
			parts[len(parts)-1] = append(parts[len(parts)-1], piece)
			weight += commandWeight
		}
	}
	return parts
}

func (c *Commit) applyPart(part []write, i, count int) {
	c.writes = append(c.writes, part...)
	c.write("HDEL", "", partsKey, i)
	if i == count-1 {
		c.write("UNLINK", "", partsKey)
	}
}

// A storedWrite is kept as gob, since JSON would change IDs that are not UTF-8.
type storedWrite struct {
	Command, Lifetime, Name string
	Values                  []string
}

func encodePart(part []write) []byte {
	stored := make([]storedWrite, len(part))
	for i, w := range part {
		stored[i] = storedWrite{w.command, w.lifetime, w.name, make([]string, len(w.values))}
		for j, value := range w.values {
			if text, ok := value.([]byte); ok {
				value = string(text)
			}
			stored[i].Values[j] = fmt.Sprint(value)
		}
	}
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(stored) // only text
	return encoded.Bytes()
}

func decodePart(encoded []byte) (part []write, err error) {
	var stored []storedWrite
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&stored)
	for _, w := range stored {
		part = append(part, write{command: w.Command, lifetime: w.Lifetime, name: w.Name, values: script.Append(nil, w.Values)})
	}
	return part, err
}

// FinishCommit gives send what is left of a commit that was decided before a crash, a part at a time.
func (p Progress) FinishCommit(ctx context.Context, send func(fill func(*Commit)) error) error {
	field := func(name string) (string, error) {
		return read(ctx, p, func() *redis.StringCmd { return p.redis.HGet(ctx, p.key(partsKey), name) })
	}
	decided, err := field(decidedField)
	if err != nil || decided == "" {
		return err
	}
	count, err := strconv.Atoi(decided)
	if err != nil {
		return err
	}
	for i := range count {
		encoded, err := field(strconv.Itoa(i))
		if err != nil {
			return err
		}
		if encoded == "" { // it was applied
			continue
		}
		part, err := decodePart([]byte(encoded))
		if err != nil {
			return err
		}
		if err := send(func(c *Commit) { c.applyPart(part, i, count) }); err != nil {
			return err
		}
	}
	return nil
}
