package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/internal/job"
)

func (h *history) byKey(kind string) map[string][]*trace {
	groups := map[string][]*trace{}
	for _, job := range h.byKind[kind] {
		groups[job.key] = append(groups[job.key], job)
	}
	return groups
}

func holdingsOf(jobs []*trace) (all []*holding) {
	for _, job := range jobs {
		all = append(all, job.holdings...)
	}
	return all
}

func (h *history) checkConcurrency(r *report) {
	for key, jobs := range h.byKey(limitedJob.Name()) {
		var spans, open []span
		for _, held := range holdingsOf(jobs) {
			if s := held.valid(h.killedAt[held.claim.Process]); s.from < s.to {
				spans = append(spans, s)
			}
		}
		slices.SortFunc(spans, func(a, b span) int { return int(a.from - b.from) })
		for _, s := range spans {
			open = append(slices.DeleteFunc(open, func(o span) bool { return o.to <= s.from }), s)
			if len(open) == limit {
				r.checked["starts that filled a concurrency limit"]++
			} else if len(open) > limit {
				r.violate(limits, "%d jobs of key %s were running at %d", len(open), key, s.from)
			}
		}
	}
}

func (h *history) checkRate(r *report) {
	for key, jobs := range h.byKey(ratedJob.Name()) {
		starts := slices.DeleteFunc(holdingsOf(jobs), func(held *holding) bool {
			return h.rolledBack(held.job.id, held.claim.First, held.claim.At)
		})
		slices.SortFunc(starts, func(a, b *holding) int { return int(a.claim.First - b.claim.First) })
		for i, first := range starts {
			end, count := first.claim.First.add(ratePeriod-time.Millisecond), 0 // Redis counts whole milliseconds
			for _, held := range starts[i:] {
				if held.claim.At < end {
					count++
				}
			}
			if r.checked["starts under a rate limit"]++; count > rate {
				r.violate(limits, "%d jobs of key %s started within %v of %d", count, key, ratePeriod, first.claim.First)
			}
		}
	}
}

func (h *history) checkUniqueness(r *report) {
	for key, jobs := range h.byKey(uniqueJob.Name()) {
		for _, a := range jobs {
			for _, b := range jobs {
				if !h.mayBeLost(a) && a.enqueue.At < b.enqueue.Since && b.enqueue.At < a.succeeded() {
					r.violate(limits, "job %s was enqueued while %s held the unique key %s", b.id, a.id, key)
				}
			}
		}
	}
	for _, e := range h.events[duplicate] {
		r.checked["duplicates refused"]++
		if holder := h.jobs[e.Job]; holder != nil && slices.ContainsFunc(holder.holdings, func(held *holding) bool {
			return held.sure() && held.ended(job.EndCompleted) && held.outcome.At < e.Since
		}) {
			r.violate(limits, "job %s still held the unique key %s after it had completed", e.Job, e.Key)
		}
	}
}

// checkTicks wants one job for each second. Tasks live in the first partition, so a failover there may
// undo a firing whose job has reached another partition, or run. None excuses a missing job.
func (h *history) checkTicks(r *report) {
	groups := h.byKey(tickJob.Name())
	first := time.Now().Unix()
	for key := range groups {
		second, _ := strconv.ParseInt(key, 10, 64) // a wrong key leaves its second without a job
		first = min(first, second)
	}
	last := int64(h.events[calm][0].At)/1e6 - 1
	if len(groups) == 0 {
		r.violate(ticks, "the task never fired")
	}
	for second := first; second <= last; second++ {
		jobs := groups[strconv.FormatInt(second, 10)]
		h.checkOne(r, ticks, fmt.Sprint("second ", second), jobs, h.rollbacks[0])
	}
}

// checkChildren wants one job for each item of a fan-out, and one finaliser.
func (h *history) checkChildren(r *report) {
	groups, finalisers := h.byKey(childJob.Name()), h.byKey(finaliser.Name())
	for _, parent := range h.byKind[fanOutJob.Name()] {
		if h.mayBeLost(parent) {
			continue
		}
		for _, n := range numbers(children) {
			key := childKey(parent.id, n)
			h.checkOne(r, exact, "child "+key, groups[key], h.rollbacks[partitionOfJob(parent.id)])
		}
		if r.checked["finalisers"]++; len(finalisers[parent.id]) != 1 {
			r.violate(exact, "job %s had %d finalisers", parent.id, len(finalisers[parent.id]))
		}
	}
}

// checkOne wants one job, besides any whose making a failover may have undone: the write came after the
// job's ID was made, and before its first claim.
func (h *history) checkOne(r *report, promise, what string, jobs []*trace, rollbacks []span) {
	lasting := 0
	for _, j := range jobs {
		if firstMeeting(rollbacks, moment(job.CreatedAt(j.id).UnixMicro()), j.holdings[0].claim.At) == never {
			lasting++
		}
	}
	if r.checked["ticks and children"]++; len(jobs) == 0 || lasting > 1 {
		r.violate(promise, "%s had %d jobs", what, len(jobs))
	} else if len(jobs) > 1 {
		r.checked["ticks and children made twice, excused by a failover"]++
	}
}
