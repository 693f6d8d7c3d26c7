package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/worker"
)

// A change is what one call to Redis did to one job.
type change struct {
	job     *job
	was     stored
	by      *process
	command []string

	created      bool
	ended, began *claim
	ending       worker.State // if it ended
	completed    bool         // even if its record went at once
	committed    bool         // progress was written
	actions      []event
}

// An event is a line of a job's timeline.
type event struct {
	What string `json:"what"`
	By   string `json:"by"`
}

// observe reads again the jobs that a call wrote to, and has every change checked. It returns those jobs.
func (r *round) observe(c *call, writes [][]string) (jobs []*job) {
	changes := r.changesIn(writes)
	for _, ch := range changes {
		ch.by, ch.command = c.process, c.command
		r.reread(ch)
		jobs = append(jobs, ch.job)
		if r.redis.replica != nil && r.redis.replica.lags(ch.job.partition) {
			r.unsaved[ch.job] = true
		}
		if c.late {
			r.note(ch.job, "by a call that came late")
		}
	}
	if r.failedCommand != nil {
		r.observeFailure(c, writes, jobs)
	}
	for _, ch := range changes {
		r.learn(ch)
	}
	for _, ch := range changes {
		for _, check := range r.checks {
			if check.changed != nil && ch.job.kind != "" {
				check.changed(ch)
			}
		}
		ch.job.remember(ch, r.orders)
	}
	return jobs
}

func (r *round) changesIn(writes [][]string) (changes []*change) {
	of := func(partition, id string) *change {
		j := r.jobWithID(id)
		j.partition = partition
		i := slices.IndexFunc(changes, func(ch *change) bool { return ch.job == j })
		if i < 0 {
			i, changes = len(changes), append(changes, &change{job: j, was: j.stored})
		}
		return changes[i]
	}
	for _, write := range writes {
		command, values := write[0], write[2:]
		partition, name := splitKey(write[1])
		switch {
		case name == "jobs" || name == "running":
			for i, id := range values {
				if command == "HDEL" || i%2 == 0 {
					of(partition, id)
				}
			}
		case command == "SADD" && strings.HasPrefix(name, "completions:"):
			for _, id := range values {
				of(partition, id).completed = true
			}
		case command == "RPUSH" && strings.HasSuffix(name, ":events"):
			var e event
			_ = json.Unmarshal([]byte(values[0]), &e)
			ch := of(partition, strings.Split(name, ":")[1])
			ch.actions = append(ch.actions, e)
		case command == "HSET" && strings.HasPrefix(name, "job:") && strings.HasSuffix(name, ":steps"):
			of(partition, strings.Split(name, ":")[1]).committed = true
		}
	}
	return changes
}

func (m *model) jobWithID(id string) *job {
	if m.byID[id] == nil {
		m.byID[id] = &job{id: id, lives: map[int]*life{}, mishaps: map[mishap]bool{}}
	}
	return m.byID[id]
}

func (ch *change) has(what string) bool {
	return slices.ContainsFunc(ch.actions, func(e event) bool { return e.What == what })
}

// learn works out whether a job has ended, and writes the change in the history.
func (r *round) learn(ch *change) {
	j, was, now := ch.job, ch.was.state(), ch.job.state()
	switch {
	case !ch.was.live() && !ch.created:
	case now.Ended():
		ch.ending = now
	case now == gone && ch.completed:
		ch.ending = worker.Completed
	case now == gone:
		ch.ending = worker.Cancelled
	}
	restarted := j.exists && j.Generation != ch.was.Generation
	if restarted || ch.was.exists && was != worker.Cancelled && (now == worker.Cancelled || now == gone && ch.ending != worker.Completed) {
		j.life(ch.was.Generation).cancelled = true
	}
	if ch.ending != "" {
		j.endings, j.endedAt = append(j.endings, ch.ending), time.Now()
	}
	switch {
	case was != now || len(ch.actions) > 0 || ch.began != nil || j.request != ch.was.request:
		r.note(j, "%s → %s, by %s %s %s%.90s", was, now, ch.by.name, ch.actions, j.request, newText(ch.was.Error, j.Error))
	case ch.committed:
		r.note(j, "%s commits", ch.by.name)
	}
}

func newText(was, now string) string {
	if now == was {
		return ""
	}
	return now
}

var jobID = regexp.MustCompile(`[0-9a-z]{22}\d\d(-\d+)*`)

// idsIn finds the IDs of jobs wherever they stand.
func idsIn(words []string) (ids []string) {
	for _, word := range words {
		ids = append(ids, jobID.FindAllString(word[:min(len(word), 4000)], -1)...)
	}
	return ids
}
