package main

import (
	"slices"

	"github.com/baton/baton/internal/job"
)

// safeFor is how long after sending an answered heartbeat a worker must keep its jobs. It gives them up
// at 15/16 of the lease, counted from a little before the wiretap sees the call.
const safeFor = lease * 7 / 8

type span struct{ from, to moment }

func (s span) meets(from, to moment) bool { return s.from <= to && from <= s.to }

// firstMeeting returns when the first of the spans that meets a time begins, or never.
func firstMeeting(spans []span, from, to moment) moment {
	first := never
	for _, s := range spans {
		if s.meets(from, to) {
			first = min(first, s.from)
		}
	}
	return first
}

// A holding is one claim on a job. Events that did not happen are zero.
type holding struct {
	job                             *trace
	claim, began, returned, outcome event
	units, commits                  []event

	// doubt is when the claim may first have stopped being valid: its worker had gone a lease without a
	// heartbeat, or a failover may have undone it. Those two are all that the checks ever excuse.
	doubt moment
}

// sure reports whether Redis must have applied and kept the holding's outcome.
func (h *holding) sure() bool {
	return h.outcome.At != 0 && h.outcome.At < h.doubt && h.outcome.Ending != string(job.EndLeft)
}

func (h *holding) ended(as job.Ending) bool { return h.outcome.Ending == string(as) }

// valid is when the handler was surely running under a valid claim. It may be empty.
func (h *holding) valid(killedAt moment) span {
	if h.began.At == 0 {
		return span{}
	}
	end := h.returned.At
	if end == 0 {
		end = killedAt
	}
	return span{h.began.At, min(end, h.doubt)}
}

// A trace is all that is known of one job.
type trace struct {
	id, kind, key string
	enqueue       event
	holdings      []*holding // in the order that they were claimed
	paused        bool
}

// succeeded returns when a handler first returned nil, or never.
func (t *trace) succeeded() moment {
	first := never
	for _, h := range t.holdings {
		if h.returned.At != 0 && h.returned.Detail == "" {
			first = min(first, h.returned.At)
		}
	}
	return first
}

type leaseKey struct {
	process   string
	partition int
}

// A history is the journals, put in order for the checks.
type history struct {
	jobs      map[string]*trace
	byKind    map[string][]*trace
	events    map[string][]event  // those that belong to no holding, by What
	rollbacks map[int][]span      // by partition: the writes that a failover may have lost
	lapses    map[leaseKey][]span // when a lease may have been out
	killedAt  map[string]moment
}

func readHistory(dir string) (*history, error) {
	events, err := readJournals(dir)
	return newHistory(events), err
}

func newHistory(events []event) *history {
	h := &history{
		jobs: map[string]*trace{}, byKind: map[string][]*trace{}, events: map[string][]event{},
		rollbacks: map[int][]span{}, lapses: map[leaseKey][]span{}, killedAt: map[string]moment{},
	}
	safeUntil := map[leaseKey]moment{}
	for _, e := range events {
		switch key := (leaseKey{e.Process, e.Partition}); e.What {
		case renewed:
			if until, ok := safeUntil[key]; ok && e.At > until {
				h.lapses[key] = append(h.lapses[key], span{until, e.At})
			}
			safeUntil[key] = e.Since.add(safeFor)
		case claimed:
			if _, ok := safeUntil[key]; !ok { // its first claim may come before its first heartbeat
				safeUntil[key] = e.First.add(safeFor)
			}
		case rolledBack:
			h.rollbacks[e.Partition] = append(h.rollbacks[e.Partition], span{e.Since, e.At})
		case killed:
			h.killedAt[e.Process] = e.At
		}
		h.file(e)
	}
	for key, until := range safeUntil {
		h.lapses[key] = append(h.lapses[key], span{until, never})
	}
	for _, job := range h.jobs {
		h.byKind[job.kind] = append(h.byKind[job.kind], job)
		partition := partitionOfJob(job.id)
		for _, held := range job.holdings {
			held.doubt = min(
				firstMeeting(h.lapses[leaseKey{held.claim.Process, partition}], held.claim.First, never),
				firstMeeting(h.rollbacks[partition], held.claim.First, never))
		}
	}
	return h
}

func (h *history) file(e event) {
	if e.Job == "" || e.What == duplicate {
		h.events[e.What] = append(h.events[e.What], e)
		return
	}
	job := h.jobs[e.Job]
	if job == nil {
		job = &trace{id: e.Job}
		h.jobs[e.Job] = job
	}
	if e.Kind != "" {
		job.kind, job.key = e.Kind, e.Key
	}
	switch e.What {
	case enqueued:
		job.enqueue = e
	case paused:
		job.paused = true
	case claimed:
		job.holdings = append(job.holdings, &holding{job: job, claim: e})
	default:
		if held := job.holding(e.Claim); held != nil {
			held.add(e)
		} else if e.What == began {
			h.events["unheard"] = append(h.events["unheard"], e)
		}
	}
}

func (t *trace) holding(claim string) *holding {
	if i := slices.IndexFunc(t.holdings, func(h *holding) bool { return h.claim.Claim == claim }); i >= 0 {
		return t.holdings[i]
	}
	return nil
}

func (h *holding) add(e event) {
	switch e.What {
	case began:
		h.began = e
	case returned:
		h.returned = e
	case unitDone:
		h.units = append(h.units, e)
	case committed:
		h.commits = append(h.commits, e)
	case reported:
		if h.outcome.At == 0 { // a later one hands back what a failover revived
			h.outcome = e
		}
	}
}

// rolledBack reports whether a failover may have lost a write to a job's partition at some time.
func (h *history) rolledBack(id string, from, to moment) bool {
	return firstMeeting(h.rollbacks[partitionOfJob(id)], from, to) != never
}

// mayBeLost reports whether a failover may have undone a job's enqueue.
func (h *history) mayBeLost(job *trace) bool {
	e := job.enqueue
	return e.At == 0 || e.Detail != durable && h.rolledBack(job.id, e.Since, e.At)
}
