package main

import "time"

// trapCall strikes a process's next call on its way to Redis. Mostly it waits for one that names a job, since those
// are the calls that matter among the heartbeats and polls.
func (r *round) trapCall(d dice, strike func(*call)) {
	p, anyCall := r.victim(d), d.oneIn(3)
	p.traps = append(p.traps, trap{beforeRedis: true, strike: func(c *call) bool {
		wanted := anyCall || c.command[0] == "evalsha" && len(idsIn(c.command[2:])) > 0
		if wanted {
			strike(c)
		}
		return wanted
	}})
}

func loseCall(r *round, d dice, hit func()) {
	r.trapCall(d, func(c *call) {
		hit()
		c.process.trouble("loses a call", 0)
		c.hangUp()
	})
}

func delayCall(r *round, d dice, hit func()) {
	r.trapCall(d, func(c *call) {
		hit()
		delay := d.upTo(pick(d, 50*time.Millisecond, time.Second, 2*r.lease))
		r.later(delay, r.holdUp(c))
	})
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
