package main

import (
	"fmt"
	"slices"
)

// A check watches a round. Every hook is optional.
type check struct {
	// These run under the lock.
	changed func(*change)          // after a call to Redis has written to a job
	started func(*run)             // as a handler starts
	unit    func(x *run, unit int) // as a unit starts
	cancels func(*job) bool        // whether the feature has a reason of its own to cancel a job

	// These run once each, in this order, without the lock.
	calmed  func() // the faults have stopped
	settled func() // only an operator could move a job now
	ended   func() // every job should have ended
	aged    func() // every retention has passed
}

// promises are the checks that hold for every kind of job. Those of one feature are in its file.
func promises(r *round) []check {
	return []check{
		checkEndings(r), checkRepeats(r), checkRecovery(r), checkFence(r), checkCounting(r), checkReports(r),
		checkLeftovers(r), checkActions(r), checkFamilies(r), checkStarts(r),
	}
}

// A rule is something that must hold. The first eight are the promises of docs/guarantees.md.
type rule string

const (
	runsOnce     rule = "promise 1, that a job runs at least once"
	noRepeat     rule = "promise 2, that no unit repeats after a graceful stop"
	noSkip       rule = "promise 3, that no unit is skipped"
	fewRepeats   rule = "promise 3, that a crash repeats little"
	recovers     rule = "promise 3, that a job is soon ready again"
	exact        rule = "promise 4, that what Baton records is exact"
	exactlyOnce  rule = "promise 4, that children, finalisers and ticks come once"
	fenced       rule = "promise 5, that a lost lease changes nothing"
	countedApart rule = "promise 6, that only errors spend attempts"
	bounded      rule = "promise 7, that nothing is left behind"
	segmentsGo   rule = "promise 7, that no segment is left behind"
	noGuessing   rule = "promise 8, that Baton does not guess"
	actsOnce     rule = "promise 8, that an action does what was confirmed, once"
	actsAsOne    rule = "a family acting as one"
	limits       rule = "a limit"
	jobsEnd      rule = "every job ending"
	scriptsRun   rule = "no script failing by itself"
)

// excuses lists the rules that a mishap relaxes. All others hold whatever has happened.
var excuses = map[mishap][]rule{
	rolledBack: {runsOnce, noRepeat, fewRepeats, exactlyOnce, fenced, countedApart, actsOnce, actsAsOne, limits, segmentsGo},
	halfDone:   {noRepeat, fewRepeats, exactlyOnce, countedApart, actsOnce, actsAsOne, limits, bounded, segmentsGo},
}

// require counts a check of a rule, and records a violation unless it holds. It needs the lock.
func (m *model) require(rule rule, holds bool, j *job, format string, values ...any) {
	m.count(checked, string(rule))
	if holds {
		return
	}
	jobs := []*job{j}
	for _, value := range values {
		switch value := value.(type) {
		case *job:
			jobs = append(jobs, value)
		case []*job:
			jobs = append(jobs, value...)
		}
	}
	m.violate(rule, fmt.Sprint(j, " ", fmt.Sprintf(format, values...)), slices.DeleteFunc(jobs, func(j *job) bool { return j == nil })...)
}

// violate records a violation, unless one of its jobs has an excuse. One that names no job has those of the round.
func (m *model) violate(rule rule, text string, jobs ...*job) {
	for mishap, rules := range excuses {
		suffered := len(jobs) == 0 && m.mishaps[mishap] || slices.ContainsFunc(jobs, func(j *job) bool { return j.root().mishaps[mishap] })
		if suffered && slices.Contains(rules, rule) {
			m.count(excused, fmt.Sprintf("%s, after %s", rule, mishap))
			return
		}
	}
	v := violation{rule: rule, text: text}
	if len(m.violations) == 0 {
		v.history = m.history(jobs)
	}
	m.violations = append(m.violations, v)
}

// eachJob calls f for every job, under the lock.
func (r *round) eachJob(f func(*job)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range r.jobs {
		f(j)
	}
}

// jobsLike returns the jobs of some kinds that have a key and match.
func (m *model) jobsLike(key string, match func(*job) bool, kinds ...string) (found []*job) {
	for _, j := range m.jobs {
		if j.args.Key == key && slices.Contains(kinds, j.kind) && match(j) {
			found = append(found, j)
		}
	}
	return found
}
