package main

import (
	"strings"
	"time"
)

// A mishap is a fault after which Baton promises less, for the families of the jobs that it touched. Each rule in
// check.go names the mishaps that excuse it. All other families are held to every rule.
type mishap string

const (
	// After a rollback a job may be gone, and work may repeat: units, children, ticks, endings and actions.
	// But no job that Redis still knows is stranded or skips a unit, and no export comes out wrong.
	rolledBack mishap = "a rollback"

	// A script that fails keeps its earlier writes. So work may repeat, an action may apply in part, a limit may
	// be passed, and keys may be left. But no job is lost or stranded, and none completes with a wrong result.
	halfDone mishap = "a script that failed halfway"
)

func (r *round) suffer(j *job, m mishap) {
	j.root().mishaps[m] = true
	r.mishaps[m] = true
}

// excuse returns a mishap that the job's family has had, or nothing.
func (j *job) excuse() mishap {
	for _, m := range []mishap{rolledBack, halfDone} {
		if j.root().mishaps[m] {
			return m
		}
	}
	return ""
}

// foreseeRollback marks what depends on writes that are about to be lost, and that are not a job's own: the renewals
// of a lease, and the pin that another partition keeps for an idempotency key.
func (r *round) foreseeRollback() {
	losesPins := false
	for key := range r.redis.replica.saved {
		losesPins = losesPins || strings.HasSuffix(key, "}:pins")
		if partition, name := splitKey(key); name == "leases" {
			r.leasesCut[partition] = time.Now()
		}
	}
	for _, j := range r.jobs {
		if losesPins && j.kind == idempotent.Name() {
			r.suffer(j, rolledBack)
		}
	}
}

// leaseWasCut reports whether a claim's process may count on a longer lease than Redis has. It renews within a second.
func (m *model) leaseWasCut(c *claim) bool {
	return c.began.Before(m.leasesCut[c.job.partition].Add(time.Second))
}

// observeRollback takes the jobs back to what Redis has now, and reports whether any lost a write.
func (r *round) observeRollback() (lostWrites bool) {
	r.note(nil, "Redis fails over")
	r.mishaps[rolledBack] = true
	for j := range r.unsaved {
		was := j.state()
		r.reread(&change{job: j, was: j.stored})
		r.suffer(j, rolledBack)
		r.note(j, "%s → %s, as Redis fails over", was, j.state())
		lostWrites = true
	}
	clear(r.unsaved)
	return lostWrites
}

// observeFailure marks the jobs that a failed script was told about or came to.
func (r *round) observeFailure(c *call, writes [][]string, changed []*job) {
	failed := r.failedCommand
	r.failedCommand = nil
	c.process.trouble("has a script fail", 0)
	r.mishaps[halfDone] = true
	touched := map[*job]bool{}
	for _, j := range changed {
		touched[j] = true
	}
	for _, write := range writes { // it may have listed a new job, and failed before the record
		if partition, name := splitKey(write[1]); write[0] == "ZADD" && strings.HasPrefix(name, "tag:") {
			r.jobWithID(partition, write[3])
		}
	}
	for _, command := range append(writes, failed, c.command) {
		for _, id := range idsIn(command) {
			if j := r.byID[id]; j != nil {
				touched[j] = true
			}
		}
	}
	for j := range touched {
		r.suffer(j, halfDone)
		r.note(j, "a script of %s fails at %.70q", c.process.name, strings.Join(failed, " "))
	}
}
