package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

const (
	failingPercent = 10
	fewestFailures = 5
	// lately is the shortest window that statistics have.
	lately = time.Minute
	// Failures have stopped after half as long a calm as they went on for, within these bounds.
	shortestCalm = 15 * time.Second
	longestCalm  = 2 * time.Minute
)

func (f *Fleet) failureRate(r Rule) (found []Condition) {
	window := cmp.Or(r.Window, Window)
	for lane, tally := range f.Totals[window].Lanes {
		runs := tally.Failed + tally.Completed
		if !r.Covers(lane) {
			continue
		}
		if tally.Failed < cmp.Or(r.AtLeast, fewestFailures) || 100*float64(tally.Failed) <= cmp.Or(r.Percent, failingPercent)*float64(runs) {
			if tally.Crashed > 0 {
				found = append(found, ofLane(Failing, Notice, lane, "lost %s to a crash in the last %s", english.Plural(int(tally.Crashed), "run", ""), durations.Spell(window)))
			}
			continue
		}
		c := ofLane(Failing, Warning, lane, "failed in %s of %s runs over the last %s", humanize.Comma(tally.Failed), humanize.Comma(runs), durations.Spell(window))
		if calm := f.calm(lane); calm > 0 && r.Window == 0 {
			c.Level = Notice
			c.Advice = "none has failed for " + durations.Spell(calm)
		} else if tally.Failed >= 2*fewestFailures && 2*tally.Failed >= runs {
			c.Level = Problem
		}
		found = append(found, c)
	}
	return found
}

// calm returns how long ago a lane's failures stopped, or zero if they may not have.
func (f *Fleet) calm(lane job.LaneName) time.Duration {
	from := f.Totals[Window].From
	first, last := f.Now, time.Time{}
	for _, incident := range f.Incidents {
		if incident.Kind == lane.Kind && incident.Last.Time().After(from) {
			first = slices.MinFunc([]time.Time{first, incident.First.Time()}, time.Time.Compare)
			last = slices.MaxFunc([]time.Time{last, incident.Last.Time()}, time.Time.Compare)
		}
	}
	calm := f.Now.Sub(last)
	if last.IsZero() || calm < min(max(last.Sub(first)/2, shortestCalm), longestCalm) {
		return 0
	}
	// Jobs that are only backing off have not stopped failing.
	retrying := slices.ContainsFunc(f.Lanes, func(l queue.LaneCount) bool { return l.LaneName == lane && l.Jobs[job.Retrying] > 0 })
	if recent := f.Totals[lately].Lanes[lane]; retrying && (recent == nil || recent.Completed == 0) {
		return 0
	}
	return calm
}

func (f *Fleet) deadJobs(r Rule) (found []Condition) {
	for _, lane := range f.Lanes {
		if dead := lane.Jobs[job.Dead]; r.Covers(lane.LaneName) && dead >= cmp.Or(r.AtLeast, 1) {
			c := ofLane(Failing, Warning, lane.LaneName, "has %s", english.Plural(int(dead), "dead job", ""))
			c.State = job.Dead
			found = append(found, c)
		}
	}
	return found
}

const fullPercent = 90

func (f *Fleet) memory(r Rule) (found []Condition) {
	for _, server := range f.Servers {
		used := 100 * server.UsedMemory / max(server.MaxMemory, 1)
		if server.MaxMemory == 0 || 100*float64(server.UsedMemory) <= cmp.Or(r.Percent, fullPercent)*float64(server.MaxMemory) {
			continue
		}
		c := Condition{
			Name: Full, Level: Warning, Subject: "Redis at " + server.Addr,
			Text: "uses " + humanize.Comma(used) + "% of its maxmemory", Advice: "it refuses enqueues when that is full, so raise it",
		}
		if used >= 100 {
			c.Level = Problem
		}
		found = append(found, c)
	}
	return found
}
