package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

// reread brings a job and its claim up to date with Redis.
func (r *round) reread(ch *change) {
	j := ch.job
	fields, text, exists := strings.Cut(r.redis.data.HGet(j.partition+"jobs", j.id), "\n")
	j.stored = stored{exists: exists}
	j.token, j.request, _ = strings.Cut(r.redis.data.HGet(j.partition+"running", j.id), " ")
	if exists {
		must.Do(json.Unmarshal([]byte(fields), &j.stored))
	}
	if exists && j.kind == "" {
		ch.created = true
		r.meet(j, text+r.redis.data.HGet(j.partition+"payloads", j.id))
	}
	if j.token != ch.was.token {
		r.moveClaim(ch)
	}
	r.lastChange, r.lastChanged = time.Now(), j
}

// A payload is what the model needs of a job's headers and arguments, of any kind.
type payload struct {
	args
	Inner   *args        `json:"args"` // of a finaliser, or of a second version
	ID      string       `json:"id"`
	State   worker.State `json:"state"`
	headers map[string]string
}

func (r *round) meet(j *job, text string) {
	headers, arguments, _ := strings.Cut(text, "\n")
	_ = json.Unmarshal([]byte(headers), &j.payload.headers) // it may have none
	if err := json.Unmarshal([]byte(arguments), &j.payload); err != nil {
		r.violate(noGuessing, fmt.Sprintf("job %s was stored with the arguments %.100q", j.id, arguments))
	}
	j.args = j.payload.args
	if j.payload.Inner != nil {
		j.args = *j.payload.Inner
	}
	j.kind, _, _ = strings.Cut(j.Kind, "\x1f")
	j.parent = r.byID[j.Parent]
	if j.parent != nil {
		j.parent.children = append(j.parent.children, j)
		for mishap := range j.mishaps {
			j.suffer(mishap)
		}
	}
	if j.args.NotBefore != 0 && j.payload.ID == "" {
		j.due = time.UnixMilli(j.args.NotBefore)
	}
	r.jobs = append(r.jobs, j)
}

func (r *round) moveClaim(ch *change) {
	j := ch.job
	ch.ended = j.claim
	if ch.ended != nil {
		ch.ended.ended, ch.ended.handedBack = time.Now(), ch.ended.process == ch.by && !ch.has("crashed")
		delete(r.claims, j.claim)
		j.claim = nil
	}
	if j.token == "" {
		return
	}
	// A rollback can bring a claim back.
	if i := slices.IndexFunc(j.claims, func(c *claim) bool { return c.token == j.token }); i >= 0 && ch.by == nil {
		j.claim = j.claims[i]
	} else {
		j.claim = &claim{job: j, token: j.token, process: ch.by, generation: j.Generation, began: time.Now()}
		ch.began, j.claims = j.claim, append(j.claims, j.claim)
	}
	r.claims[j.claim] = true
	if j.whenClaimed != nil && time.Now().Before(r.stormEnds) {
		j.whenClaimed()
		j.whenClaimed = nil
	}
	if p := j.claim.process; p.dead || time.Now().Before(p.troubled) {
		j.claim.trouble()
	}
}
