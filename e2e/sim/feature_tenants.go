package main

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/worker"
)

const leastRun = 200 * time.Millisecond

var (
	byKey         = worker.Tenant("key")
	tenantLoop    = define[args]("tenant's loop", byKey)
	tenantLimited = define[args]("tenant's limited", byKey, worker.LimitPer(atOnce))
	tenantInTurn  = define[args]("tenant's in turn", byKey)
)

// tenants take turns, are paused, and take slots from loops. Some rounds have none, so that jobs also go by arrival.
func tenants(r *round) feature {
	weight := 0
	if hasTenants(r) {
		weight = 8
	}
	moved := map[*job]bool{} // it has left its place in line, or never had one
	return feature{
		weight: weight,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, tenantLoop, countUp)
			serve(p, w, tenantLimited, countUp)
			serve(p, w, tenantInTurn, atOneGo)
		},
		produce: r.produceForTenant,
		check: check{
			changed: func(ch *change) {
				j := ch.job
				if ch.began != nil {
					r.requireTenantNotPaused(j)
					r.requireOwnOrder(j, moved)
				}
				moved[j] = !ch.created || j.state() != worker.Ready
				if ch.ended != nil && ch.has("displaced") {
					r.count(workload, "loops that gave way")
					r.require(limits, j.kind == tenantLoop.Name() || j.kind == tenantLimited.Name(), j, "gave way, though its kind does not")
					r.require(limits, time.Since(ch.ended.began) >= leastRun, j, "gave way after only %v", time.Since(ch.ended.began))
				}
			},
			calmed: func() {
				for _, tenant := range []string{"a", "b"} {
					for r.operator.client.ResumeTenant(context.Background(), tenant) != nil {
						time.Sleep(time.Millisecond)
					}
				}
			},
		},
	}
}

func hasTenants(r *round) bool { return !newDice(r.seed, "tenants").oneIn(3) }

func (r *round) produceForTenant(d dice, a args) {
	ctx := context.Background()
	switch d.IntN(8) {
	case 0:
		if r.operator.client.PauseTenant(ctx, a.Key) == nil {
			r.locked(func() { r.count(actions, "pause a tenant") })
		}
		time.Sleep(d.upTo(pick(d, 10*time.Millisecond, time.Second)))
		_ = r.operator.client.ResumeTenant(ctx, a.Key) // or else the calm does
	case 3, 4:
		r.enqueueLongLoops(d, a.Key, d.between(2, 4))
	case 5:
		r.crowdOut(d)
	case 1, 2:
		for range d.between(2, 5) {
			next := d.newJob()
			r.locked(func() { r.expect(next) })
			id, err := tenantInTurn.Enqueue(ctx, r.producer.client, next, worker.Weight(d.between(1, 3)))
			r.accept(id, next, err)
		}
	default:
		r.enqueue(pick(d, tenantLoop, tenantLimited), d, a)
	}
}

func (r *round) enqueueLongLoops(d dice, tenant string, count int) {
	for range count {
		long := d.newJob()
		long.Key, long.Units, long.Pace = tenant, 25, 40*time.Millisecond
		r.enqueue(tenantLoop, d, long)
	}
}

// crowdOut fills a small fleet with one tenant's loops, which must then give way to another's jobs.
func (r *round) crowdOut(d dice) {
	slots := 0
	r.locked(func() {
		for _, p := range r.workers() {
			slots += p.concurrency
		}
	})
	if slots > 16 {
		return
	}
	r.enqueueLongLoops(d, "a", slots+2)
	time.Sleep(leastRun)
	r.enqueueLongLoops(d, "b", 4)
}

// requireTenantNotPaused allows for a pause that is still on its way through the tenant's jobs.
func (r *round) requireTenantNotPaused(j *job) {
	if j.kind == tenantLoop.Name() || j.kind == tenantLimited.Name() || j.kind == tenantInTurn.Name() {
		tag := "tenant\t" + j.args.Key
		paused, _ := r.redis.data.IsMember(j.partition+"tenants:paused", tag)
		r.require(limits, !paused || r.redis.data.HGet(j.partition+"walks", tag+"\n") != "", j, "was claimed while its tenant is paused")
	}
}

func (r *round) requireOwnOrder(j *job, moved map[*job]bool) {
	if j.kind != tenantInTurn.Name() || moved[j] {
		return
	}
	for _, earlier := range r.jobs {
		if earlier == j {
			return
		}
		if earlier.kind == j.kind && earlier.args.Key == j.args.Key && earlier.partition == j.partition && earlier.id < j.id {
			// A claim that failed halfway leaves a job out of line until it is repaired.
			line, _ := r.redis.data.ZMembers(j.partition + "index:ready\t" + earlier.Queue + "\t" + earlier.kind)
			r.require(limits, moved[earlier] || !slices.Contains(line, earlier.id), j, "has overtaken %s, of its own tenant", earlier)
		}
	}
}
