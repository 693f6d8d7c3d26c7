package main

import (
	"slices"
	"strings"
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

func (j *job) suffer(m mishap) { j.root().mishaps[m] = true }

// excuse returns a mishap that the job's family has had, or nothing.
func (j *job) excuse() mishap {
	for _, m := range []mishap{rolledBack, halfDone} {
		if j.root().mishaps[m] {
			return m
		}
	}
	return ""
}

// observeRollback takes the jobs back to what Redis has now, and reports whether any lost a write.
func (r *round) observeRollback(lost [][]string) (hitJobs bool) {
	r.note(nil, "Redis fails over")
	r.mishaps[rolledBack] = true
	r.lostWrites = append(r.lostWrites, lost...)
	for j := range r.unsaved {
		was := j.state()
		r.reread(&change{job: j, was: j.stored})
		j.suffer(rolledBack)
		r.note(j, "%s → %s, as Redis fails over", was, j.state())
		hitJobs = true
	}
	clear(r.unsaved)
	return hitJobs
}

// lostWrite reports whether a rollback has taken back a write that matches, and if so counts an excuse. It is for the
// writes that a job depends on, and that are not its own.
func (m *model) lostWrite(excuse string, match func(write []string) bool) bool {
	lost := slices.ContainsFunc(m.lostWrites, match)
	if lost {
		m.count(excused, excuse)
	}
	return lost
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
	for _, command := range append(writes, failed, c.command[2:]) {
		for _, id := range idsIn(command) {
			touched[r.jobWithID(id)] = true // it may have failed before a new job's record
		}
	}
	for j := range touched {
		j.suffer(halfDone)
		r.note(j, "a script of %s fails at %.70q", c.process.name, strings.Join(failed, " "))
	}
}
