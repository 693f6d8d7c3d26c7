package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/testkit/must"
)

// lasting are the keys that a fleet keeps with no jobs. None grows with the number of jobs.
var lasting = []string{"meta", "kinds", "kinds:first", "versions", "inbox", "workers:left", "stats:incidents", "stats:incidents:order"}

// checkLeftovers requires that Redis and the store are empty once every retention has passed.
func checkLeftovers(r *round) check {
	return check{aged: func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		data := r.redis.data
		for _, key := range data.Keys() {
			partition, name := splitKey(key)
			entries, notStream := data.Stream(key)
			streams, _ := data.ZMembers(partition + "streams")
			switch {
			case slices.Contains(lasting, name), notStream == nil && len(entries) == 0:
			case name == "streams" || strings.HasPrefix(name, "stream:") && strings.Contains(strings.Join(streams, " "), name[len("stream:"):]):
				// These are the last worker's, and are listed for removal.
			default:
				r.reportKey(key)
			}
			r.count(checked, string(bounded))
		}
		for segment, err := range r.bucket.List(context.Background(), ".baton/") {
			must.Do(err)
			r.reportSegment(segment.Name)
		}
	}}
}

func (r *round) reportKey(key string) {
	data := r.redis.data
	fields, _ := data.HKeys(key)
	members, _ := data.Members(key)
	sorted, _ := data.ZMembers(key)
	words := slices.Concat([]string{key}, fields, members, sorted)
	text := fmt.Sprintf("Redis still has %.300q", words)
	ids := slices.DeleteFunc(idsIn(words), func(id string) bool { return r.byID[id] == nil })
	for _, id := range ids {
		r.violate(bounded, text, r.byID[id]) // one job's excuse does not cover another in the same key
	}
	if len(ids) == 0 {
		r.violate(bounded, text)
	}
}

func (r *round) reportSegment(name string) {
	for _, j := range r.jobs {
		for generation := range j.lives {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s\t%d\t%s\t", j.id, generation, loopName))
			if strings.HasPrefix(name, fmt.Sprintf(".baton/%x/", sum[:16])) {
				r.require(segmentsGo, false, j, "has left the segment %s", name)
				return
			}
		}
	}
	r.violate(bounded, "the store still has "+name)
}
