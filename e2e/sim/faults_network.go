package main

import "time"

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
