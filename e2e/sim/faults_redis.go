package main

import (
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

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
		countdown--
		if countdown >= 0 {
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
		lost := r.redis.failOver()
		if r.observeRollback(lost) {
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
