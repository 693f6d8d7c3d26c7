package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A fault is one way to break a round. Its function runs under the lock, and calls hit once the fault has struck
// something. One that finds nothing to strike is not counted.
type fault struct {
	name   string
	weight int
	oneIn  int // rounds has it, so that no fault always hides behind another
	apply  func(r *round, d dice, hit func())
}

var faults = []fault{
	{"crash", 3, 1, crash},
	{"crash between a write and its reply", 3, 1, crashAfterWrite},
	{"graceful stop", 5, 1, gracefulStop},
	{"worker replaced by another version", 3, 1, changeVersion},
	{"freeze, within the lease", 6, 1, freezeBriefly},
	{"freeze, past the lease", 1, 1, freezePastLease},
	{"freeze, with a write on its way", 2, 1, freezeInCall},
	{"call lost", 12, 1, loseCall},
	{"call arrives late, after its repeat", 20, 1, delayCall},
	{"reply lost, so the call is repeated", 36, 1, loseReply},
	{"all connections cut", 4, 1, cutConnections},
	{"store fails", 6, 1, failStore(false)},
	{"store's reply lost", 6, 1, failStore(true)},
	{"Redis full", 6, 2, fillRedis},
	{"script fails halfway", 24, 3, failScript},
	{"Redis rolled back", 10, 3, rollBack},
}

func (r *round) anyWorker(d dice) *process { return pick(d, r.workers()...) }

// victim chooses a process, and mostly a worker.
func (r *round) victim(d dice) *process {
	if d.oneIn(4) {
		return pick(d, r.producer, r.operator)
	}
	return r.anyWorker(d)
}

func crash(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	if p.trouble("is killed", 0) {
		hit()
	}
	p.kill()
	r.startWorker(d, p.version)
}

func crashAfterWrite(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	p.traps = append(p.traps, trap{strike: func(c *call) bool {
		if len(c.jobs) == 0 {
			return false
		}
		hit()
		if p.kill(); !p.stopping {
			r.startWorker(d, p.version)
		}
		return true
	}})
}

func gracefulStop(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	r.replace(p, d, p.version, hit)
}

func changeVersion(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	r.replace(p, d, latestVersion+1-p.version, hit)
}

func (r *round) replace(p *process, d dice, version int, hit func()) {
	if p.holdsJobs() {
		hit()
	}
	r.note(nil, "%s is told to stop", p.name)
	p.terminate()
	r.startWorker(d, version)
}

func freezeBriefly(r *round, d dice, hit func()) {
	r.anyWorker(d).freeze(d.upTo(r.lease/3), hit)
}

func freezePastLease(r *round, d dice, hit func()) {
	r.anyWorker(d).freeze(r.lease+d.upTo(r.lease), hit)
}

func (p *process) freeze(lasts time.Duration, hit func()) {
	if time.Now().Before(p.thaws) {
		return
	}
	lasts = min(lasts, time.Until(p.stormEnds))
	p.thaws = time.Now().Add(lasts)
	if p.trouble(fmt.Sprint("freezes for ", lasts.Round(time.Millisecond)), lasts) {
		hit()
	}
}

// namesJob picks the calls that matter among the heartbeats and polls.
func (r *round) namesJob(c *call) bool {
	return c.command[0] == "evalsha" && len(idsIn(c.command[2:])) > 0
}

func loseCall(r *round, d dice, hit func()) {
	p, anyCall := r.victim(d), d.oneIn(3)
	p.traps = append(p.traps, trap{beforeRedis: true, strike: func(c *call) bool {
		if !anyCall && !r.namesJob(c) {
			return false
		}
		hit()
		p.trouble("loses a call", 0)
		c.hangUp()
		return true
	}})
}

func delayCall(r *round, d dice, hit func()) {
	p, anyCall, delay := r.victim(d), d.oneIn(3), d.upTo(pick(d, 50*time.Millisecond, time.Second, 2*r.lease))
	p.traps = append(p.traps, trap{beforeRedis: true, strike: func(c *call) bool {
		if !anyCall && !r.namesJob(c) {
			return false
		}
		hit()
		r.later(delay, r.holdUp(c))
		return true
	}})
}

// freezeInCall stops a worker as it writes for a job, until that job is another's.
func freezeInCall(r *round, d dice, hit func()) {
	p := r.anyWorker(d)
	p.traps = append(p.traps, trap{beforeRedis: true, strike: func(c *call) bool {
		ids := idsIn(c.command[min(2, len(c.command)):])
		if len(ids) == 0 || r.byID[ids[0]] == nil || r.byID[ids[0]].claim == nil || r.byID[ids[0]].claim.process != p {
			return false
		}
		p.freeze(r.lease+d.upTo(r.lease), hit)
		deliver := r.holdUp(c)
		r.byID[ids[0]].whenClaimed = func() { r.later(d.upTo(10*time.Millisecond), deliver) }
		return true
	}})
}

// holdUp makes the sender give up on a call, and returns a function that delivers it all the same.
func (r *round) holdUp(c *call) (deliver func()) {
	c.process.trouble("has a call held up", 0)
	c.hangUp()
	return func() { r.execute(&call{connection: c.connection, command: c.command, late: true}) }
}

func loseReply(r *round, d dice, hit func()) {
	p, anyCall := r.victim(d), d.oneIn(4)
	p.traps = append(p.traps, trap{strike: func(c *call) bool {
		if !anyCall && len(c.jobs) == 0 {
			return false
		}
		hit()
		p.trouble("loses a reply", 0)
		c.hangUp()
		return true
	}})
}

func cutConnections(r *round, d dice, hit func()) {
	if p := r.victim(d); len(p.connections) > 0 {
		hit()
		p.trouble("loses its connections", 0)
		p.disconnect()
	}
}

func failStore(afterEffect bool) func(*round, dice, func()) {
	return func(r *round, d dice, hit func()) {
		r.outage = outage{time.Now().Add(d.upTo(pick(d, 300*time.Millisecond, 4*time.Second))), afterEffect, hit}
	}
}

func fillRedis(r *round, d dice, hit func()) {
	if r.redis.full {
		return
	}
	r.redis.full, r.redis.refused = true, 0
	r.note(nil, "Redis is full")
	r.later(d.upTo(r.lease/4), func() {
		r.redis.full = false
		r.note(nil, "Redis has room again")
		if r.redis.refused > 0 {
			hit()
		}
	})
}

// failScript fails one command of a script that has written something. Mostly it counts only the commands of
// scripts that have come to a job, since the others are far more and far simpler.
func failScript(r *round, d dice, hit func()) {
	countdown, anyScript := d.IntN(60), d.oneIn(5)
	r.redis.scripts.fails = func(command []string) bool {
		if len(r.redis.writes) == 0 || !anyScript && !slices.ContainsFunc(r.redis.writes, isAboutJobs) && !isAboutJobs(command) {
			return false
		}
		if countdown--; countdown >= 0 {
			return false
		}
		hit()
		r.redis.scripts.fails, r.failedCommand = nil, command
		return true
	}
}

func isAboutJobs(command []string) bool {
	return len(command) > 1 && slices.ContainsFunc([]string{"}:job", "}:running", "}:index:"}, func(name string) bool {
		return strings.Contains(command[1], name)
	})
}

// rollBack fails over to a replica that lags, for all partitions or for those of one node in three.
func rollBack(r *round, d dice, hit func()) {
	if r.redis.replica != nil {
		return
	}
	node, all := d.Uint64N(3), r.partitions == 1 || d.oneIn(4)
	r.redis.lag(func(partition string) bool { return all || xxhash.Sum64String(partition)%3 == node })
	r.note(nil, "a replica begins to lag")
	r.later(d.upTo(pick(d, 30*time.Millisecond, 300*time.Millisecond, 2*time.Second)), func() {
		r.redis.failOver()
		if r.observeRollback() {
			hit()
		}
		for _, p := range r.processes {
			if !p.dead {
				p.trouble("sees Redis fail over", 0)
				p.disconnect()
			}
		}
	})
}
