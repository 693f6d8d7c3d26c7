package main

import (
	"fmt"
	"time"
)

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
		p.kill()
		if !p.stopping {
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
