package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/worker"
)

const erasesAll rule = "an erasure leaving nothing"

// erasures give a customer jobs of several kinds, and then erase its tag, often giving up and starting again. The
// tag is the marker, and the jobs hand it down in a header too.
func erasures(r *round) feature {
	var tags []string
	return feature{
		weight: 2,
		handle: func(*process, *worker.Worker) {},
		produce: func(d dice, a args) {
			tag := "leaver-" + a.Name
			r.locked(func() { tags = append(tags, tag) })
			jobs, all := r.enqueueTagged(d, tag)
			time.Sleep(d.upTo(pick(d, 10*time.Millisecond, 2*time.Second)))
			for done := false; !done && time.Now().Before(r.stormEnds); {
				done = r.erase(tag, d.upTo(pick(d, 100*time.Millisecond, time.Minute))) == nil
				if done && all {
					r.locked(func() { r.requireErased(tag, jobs) })
				}
			}
		},
		check: check{
			changed: func(ch *change) {
				j := ch.job
				j.mayBeErased = j.mayBeErased || j.payload.headers["customer"] != ""
				if ended := r.byID[j.payload.ID]; ch.created && ended != nil {
					r.require(actsOnce, ended.exists || ended.endings[len(ended.endings)-1] == worker.Completed, j, "was started by the deletion of %s", ended)
				}
			},
			// With no more faults, one more call finishes what any mishap has left.
			settled: func() {
				for _, tag := range tags {
					err := r.erase(tag, time.Minute)
					r.locked(func() { r.require(erasesAll, err == nil, nil, "the erasure of %s failed with no fault: %v", tag, err) })
				}
			},
			ended: func() {
				r.locked(func() {
					for _, tag := range tags {
						r.requireNowhere(tag)
					}
				})
			},
		},
	}
}

// enqueueTagged also reports whether every job has arrived. If not, one may still come after the erasure.
func (r *round) enqueueTagged(d dice, tag string) (jobs []*job, all bool) {
	count := d.between(1, 4)
	for range count {
		a, kind := d.newJob(), pick(d, parent, parent, finalised, export, limited, rated)
		if kind == parent {
			a = a.asParent(d)
		}
		r.locked(func() { r.expect(a) })
		id, err := kind.Enqueue(context.Background(), r.producer.client, a, worker.Tags(tag), worker.Header("customer", tag))
		r.accept(id, a, err)
		if err == nil {
			r.locked(func() { jobs = append(jobs, r.jobWithID(id)) })
		}
	}
	return jobs, len(jobs) == count
}

func (r *round) erase(tag string, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := admin.New(r.operator.client).Erase(ctx, admin.Erasure{Tag: tag, Stores: []checkpoint.Bucket{r.operator.store()}})
	r.locked(func() {
		r.note(nil, "the erasure of %s returns %v", tag, err)
		r.count(actions, map[bool]string{true: "erase a tag", false: "erase a tag, and be cut short"}[err == nil])
	})
	if err != nil {
		time.Sleep(10 * time.Millisecond)
	}
	return err
}

// requireErased holds as soon as an erasure has returned, unless Redis has lost writes or a script has failed.
func (r *round) requireErased(tag string, jobs []*job) {
	if len(r.mishaps) > 0 {
		return
	}
	for len(jobs) > 0 {
		j := jobs[0]
		r.require(erasesAll, !j.exists && j.claim == nil, j, "is %s after the erasure of %s", j.state(), tag)
		jobs = slices.Concat(jobs[1:], j.children)
	}
	r.requireNowhere(tag)
}

func (r *round) requireNowhere(marker string) {
	data := r.redis.data
	for _, key := range data.Keys() {
		text, _ := data.Get(key)
		list, _ := data.List(key)
		members, _ := data.Members(key)
		sorted, _ := data.ZMembers(key)
		entries, _ := data.Stream(key)
		words := slices.Concat([]string{key, text, fmt.Sprint(entries)}, list, members, sorted)
		fields, _ := data.HKeys(key)
		for _, field := range fields {
			words = append(words, field, data.HGet(key, field))
		}
		if i := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, marker) }); i >= 0 {
			r.require(erasesAll, false, nil, "%s is left in %s: %.300q", marker, key, words[i])
		}
	}
	r.count(checked, string(erasesAll))
}
