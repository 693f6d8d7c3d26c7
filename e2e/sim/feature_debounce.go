package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/worker"
)

const (
	quietFor    = 200 * time.Millisecond
	longestWait = 700 * time.Millisecond
)

var (
	debouncedPlain = define[args]("debounced plain", worker.Debounce(quietFor, longestWait, "key"))
	debouncedLoop  = define[args]("debounced loop", worker.Debounce(quietFor, longestWait, "key"), worker.LimitPer(atOnce))
)

func (j *job) isDebounced() bool {
	return j.kind == debouncedPlain.Name() || j.kind == debouncedLoop.Name()
}

// debouncedJobs come in bursts, each with a key of its own, that go on while earlier jobs of it run.
func debouncedJobs(r *round) feature {
	created := map[*job]time.Time{}
	twinsOf := func(j *job) []*job {
		return r.jobsLike(j.args.Key, func(twin *job) bool { return twin != j && twin.live() }, j.kind)
	}
	return feature{
		weight: 3,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, debouncedPlain, atOneGo)
			serve(p, w, debouncedLoop, countUp)
		},
		produce: func(d dice, first args) {
			kind := pick(d, debouncedPlain, debouncedLoop)
			for i := range d.between(2, 7) {
				a := newArgs(d, fmt.Sprint(first.Name, "~", i))
				a.Key, a.Units = first.Name, min(a.Units, 5)
				r.locked(func() { r.expect(a) })
				id, err := kind.Enqueue(context.Background(), r.producer.client, a, worker.Priority(d.between(0, 1)), worker.Tags(a.tag()))
				r.accept(id, a, err)
				time.Sleep(d.upTo(pick(d, quietFor, quietFor, 3*quietFor)))
			}
		},
		check: check{
			// Only one that has failed gives way, and only to a twin that takes over.
			cancels: func(j *job) bool { return j.isDebounced() && j.Errors > 0 && !j.Progressed && len(twinsOf(j)) > 0 },
			changed: func(ch *change) {
				j := ch.job
				if !j.isDebounced() || !j.live() {
					return
				}
				if ch.created {
					created[j] = time.Now()
				}
				merged := r.rereadArgs(j)
				if merged {
					r.count(workload, "enqueues merged into a twin")
					r.require(exactlyOnce, len(j.claims) == 0 || j.claims[0] == ch.began, j, "was given other arguments after it had started")
				}
				if (merged || ch.created) && ch.by != nil && j.excuse() == "" {
					latest := created[j].Add(longestWait)
					j.due = slices.MinFunc([]time.Time{time.Now().Add(quietFor), latest}, time.Time.Compare).Truncate(time.Millisecond)
					r.require(limits, j.Due <= latest.UnixMilli() || j.steered, j, "was put off past its longest wait")
				}
				twins := twinsOf(j)
				r.require(limits, len(twins) <= 1, j, "has the twins %s", twins)
				if ch.began != nil {
					started := slices.ContainsFunc(twins, func(twin *job) bool { return twin.claim != nil || twin.Progressed })
					r.require(limits, !started, j, "started before %s had ended", twins)
				}
			},
		},
	}
}

// rereadArgs brings a job's arguments up to date with Redis, and reports whether they have changed.
func (r *round) rereadArgs(j *job) bool {
	_, text, _ := strings.Cut(r.redis.data.HGet(j.partition+"jobs", j.id), "\n")
	if text == "" {
		text = r.redis.data.HGet(j.partition+"payloads", j.id)
	}
	_, arguments, _ := strings.Cut(text, "\n")
	was := j.args.Name
	r.require(noGuessing, json.Unmarshal([]byte(arguments), &j.args) == nil, j, "has the arguments %.100q", arguments)
	return j.args.Name != was
}
