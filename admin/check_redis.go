package admin

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/internal/health"
	"github.com/baton/baton/internal/script"
)

// trials adds what came of trying what Baton needs of Redis, and reports whether nothing is missing.
func (f *findings) trials(trials []script.Trial) (usable bool) {
	usable = true
	for _, trial := range trials {
		switch {
		case trial.Lack != nil:
			f.add(Problem, trial.Subject, "%v", trial.Lack)
			usable = false
		case trial.Found != "":
			f.add(OK, trial.Subject, "%s", trial.Found)
		}
	}
	return usable
}

func (f *findings) server(s script.Server) {
	if s.Policy == "" {
		f.add(Warning, "redis", "%s does not report its settings: check that maxmemory-policy is noeviction and appendonly is yes", s.Addr)
		return
	}
	switch err := s.CheckPolicy(); {
	case err != nil:
		f.add(Problem, "eviction", "%v", err)
	default:
		f.add(OK, "eviction", "%s evicts nothing that Baton needs (%s)", s.Addr, s.Policy)
	}
	used, limit := humanize.IBytes(uint64(s.UsedMemory)), humanize.IBytes(uint64(s.MaxMemory))
	switch {
	case s.MaxMemory == 0:
		f.add(OK, "memory", "%s uses %s, with no limit", s.Addr, used)
	case !slices.ContainsFunc(*f, func(found Finding) bool { return found.Subject == health.Full }):
		f.add(OK, "memory", "%s uses %s of %s", s.Addr, used, limit)
	}
	switch {
	case s.AppendOnly:
		f.add(OK, "persistence", "%s keeps an append-only file", s.Addr)
	case s.Saves > 0:
		f.add(Warning, "persistence", "%s keeps only snapshots, so a crash loses the jobs since the last: set appendonly to yes", s.Addr)
	default:
		f.add(Warning, "persistence", "%s has saved nothing since it started, so a crash loses jobs: set appendonly to yes", s.Addr)
	}
}
