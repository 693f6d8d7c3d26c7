package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/recurring"
)

var (
	now    = time.UnixMilli(1_800_000_000_000)
	mail   = job.LaneName{Queue: "default", Kind: "mail"}
	mailer = queue.WorkerInfo{Queues: []string{"default"}, Kinds: []string{"mail"}}
)

func ago(d time.Duration) job.Millis { return job.MillisAt(now.Add(-d)) }

// A fact is one thing that is so of a fleet.
type fact func(*Fleet)

func backlog(state job.State, version int, oldest time.Duration) fact {
	return func(f *Fleet) {
		f.Lanes[0].Add(queue.LaneCount{Jobs: map[job.State]int64{state: 3}, Backlogs: []queue.Backlog{{State: state, Version: version, Jobs: 3, Oldest: oldest}}})
	}
}

func served(f *Fleet) { f.Workers = []queue.WorkerInfo{mailer} }

func departed(d time.Duration) fact {
	return func(f *Fleet) { f.departures = []queue.Departure{{WorkerInfo: mailer, At: now.Add(-d)}} }
}

func scaledToZero(f *Fleet) {
	f.pools = []scaling.Pool{{Latest: scaling.Decision{At: ago(0), ColdStart: map[string]job.Millis{"": 120_000}}}}
}

func record(meta job.Meta) queue.Job {
	meta.Lane = job.Lane{Queue: mail.Queue, Kind: mail.Kind}
	return queue.Job{Record: job.Record{ID: "j", Meta: &meta}}
}

func running(meta job.Meta, run queue.RunningJob) fact {
	meta.State = job.Running
	run.Job, run.Began = record(meta), now.Add(-time.Hour)
	return func(f *Fleet) { f.Running, f.jobs["j"] = []queue.RunningJob{run}, run.Job }
}

func lull(lasted, usual time.Duration) fact {
	return running(job.Meta{Stored: true, Progressed: true, Advanced: ago(lasted)}, queue.RunningJob{Lull: queue.Lull{For: job.MillisIn(lasted), Usual: job.MillisIn(usual)}})
}

func stopped(meta job.Meta) fact { return func(f *Fleet) { f.jobs["j"] = record(meta) } }

// line puts jobs behind the one that an earlier fact gave.
func line(waited time.Duration) fact {
	return func(f *Fleet) {
		backlog(job.Blocked, 1, waited)(f)
		f.lines = []queue.Line{{LaneName: mail, Since: now.Add(-waited), Holders: []queue.Job{f.jobs["j"]}}}
	}
}

func skipped(times int64, since time.Duration) fact {
	return func(f *Fleet) {
		f.tasks = []recurring.Status{{LastJob: "j", Last: now.Add(-since), SkippedInARow: times}}
	}
}

func failed(failures, completed int64, first, last time.Duration) fact {
	return func(f *Fleet) {
		f.Totals[Window] = stats.Totals{From: now.Add(-Window), Lanes: map[job.LaneName]*stats.Tally{mail: {Failed: failures, Completed: completed}}}
		f.Incidents = []stats.Incident{{Kind: mail.Kind, First: ago(first), Last: ago(last)}}
	}
}

func alerted(when, condition string) fact {
	alert := alerts.Alert{Subject: "mail in queue default", When: when, Condition: condition}
	return func(f *Fleet) { f.Monitors = []alerts.MonitorState{{Checked: ago(0), Firing: []alerts.Alert{alert}}} }
}

func TestEachFleetHasItsConditionsAndNoOthers(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	plain, paused := running(job.Meta{}, queue.RunningJob{}), stopped(job.Meta{State: job.Paused})
	inStep := running(job.Meta{Stored: true, Progressed: true, Advanced: ago(h)}, queue.RunningJob{Lull: queue.Lull{For: job.MillisIn(h), Plain: true}})
	dead := func(f *Fleet) { f.Lanes[0].Jobs[job.Dead] = 1 }
	recounting := running(job.Meta{Stored: true, Advanced: ago(h)}, queue.RunningJob{Lull: queue.Lull{Usual: 1000, Repeats: ago(h)}})
	pausedQueue := func(f *Fleet) { f.Paused = []string{mail.Queue} }
	for name, c := range map[string]struct {
		facts []fact
		want  string
	}{
		"idle, with no worker":             {nil, ""},
		"a new job with no worker":         {[]fact{backlog(job.Ready, 1, s)}, "stranded notice"},
		"an old one":                       {[]fact{backlog(job.Ready, 1, m)}, "stranded problem"},
		"a retry that is due":              {[]fact{backlog(job.Retrying, 1, m)}, "stranded problem"},
		"an old one, during a deploy":      {[]fact{backlog(job.Ready, 1, m), departed(10 * s)}, "stranded notice"},
		"a deploy that never ends":         {[]fact{backlog(job.Ready, 1, m), departed(30 * s)}, "stranded problem"},
		"a version that nobody knows":      {[]fact{served, backlog(job.Ready, 2, m)}, "stranded problem"},
		"a new job of that, behind old":    {[]fact{served, backlog(job.Ready, 1, m), backlog(job.Ready, 2, s)}, "stranded notice"},
		"a pool that is booting":           {[]fact{scaledToZero, backlog(job.Ready, 1, m)}, "stranded notice"},
		"one that never boots":             {[]fact{scaledToZero, backlog(job.Ready, 1, 3*m)}, "stranded problem"},
		"a job on a dead worker":           {[]fact{running(job.Meta{}, queue.RunningJob{Orphaned: true})}, "stranded problem"},
		"with another to recover it":       {[]fact{served, running(job.Meta{}, queue.RunningJob{Orphaned: true})}, ""},
		"a paused queue":                   {[]fact{pausedQueue, backlog(job.Ready, 1, h)}, "paused notice"},
		"a long wait":                      {[]fact{served, backlog(job.Ready, 1, 6*m)}, "late warning"},
		"a long plain job":                 {[]fact{served, plain}, ""},
		"a long plain step":                {[]fact{served, inStep}, ""},
		"a task that is skipped behind it": {[]fact{served, inStep, skipped(23, 23*m)}, "skipped warning"},
		"a loop that counts its rows anew": {[]fact{served, recounting}, ""},
		"a unit that hangs":                {[]fact{served, lull(16*s, s)}, "stalled warning"},
		"and goes on hanging":              {[]fact{served, lull(16*m, s)}, "stalled problem"},
		"a unit as slow as the others":     {[]fact{served, lull(20*m, 18*m)}, ""},
		"a slow first unit":                {[]fact{served, lull(5*m, 0)}, ""},
		"a first unit that never ends":     {[]fact{served, lull(16*m, 0)}, "stalled problem"},
		"a job that ignores its context":   {[]fact{served, running(job.Meta{}, queue.RunningJob{Stuck: true})}, "stalled problem"},
		"a limit doing its job":            {[]fact{served, plain, line(h)}, "held notice"},
		"a rate doing its job":             {[]fact{served, backlog(job.Throttled, 1, h)}, "held notice"},
		"one that a stricter rule minds":   {[]fact{served, backlog(job.Throttled, 1, h), alerted("queue_wait", Held)}, "held warning"},
		"dead jobs, and their alert":       {[]fact{dead, alerted("dead_jobs", Failing)}, "failing warning"},
		"and a stricter failure rate":      {[]fact{dead, alerted("failure_rate", Failing)}, "failing warning, failing warning"},
		"a line behind a hung job":         {[]fact{served, lull(m, s), line(m)}, "stalled warning, held warning"},
		"a line behind a paused one":       {[]fact{served, paused, line(m)}, "held notice"},
		"for too long":                     {[]fact{served, paused, line(6 * m)}, "held warning"},
		"a task that overlaps a little":    {[]fact{served, plain, skipped(3, 3*m)}, "skipped notice"},
		"a lot":                            {[]fact{served, plain, skipped(23, 23*m)}, "skipped warning"},
		"a daily one, twice":               {[]fact{served, plain, skipped(2, 48*h)}, "skipped warning"},
		"one whose job makes progress":     {[]fact{served, lull(0, 0), skipped(23, 23*m)}, "skipped notice"},
		"one whose job has ended":          {[]fact{served, skipped(23, 23*m)}, ""},
		"a few failures":                   {[]fact{failed(5, 100, m, 0)}, ""},
		"many":                             {[]fact{failed(20, 100, m, 0)}, "failing warning"},
		"most":                             {[]fact{failed(75, 25, m, 0)}, "failing problem"},
		"a burst that is over":             {[]fact{failed(75, 25, 30*s, 20*s)}, "failing notice"},
		"a lull in long trouble":           {[]fact{failed(75, 25, 9*m, m)}, "failing problem"},
		"jobs that are only backing off":   {[]fact{served, failed(75, 0, 3*m, 3*m), backlog(job.Retrying, 1, 0)}, "failing problem"},
	} {
		f := &Fleet{Now: now, Totals: map[time.Duration]stats.Totals{}, jobs: map[string]queue.Job{}}
		f.Lanes = []queue.LaneCount{{LaneName: mail, Jobs: map[job.State]int64{}}}
		for _, apply := range c.facts {
			apply(f)
		}
		var got []string
		for _, found := range f.Conditions() {
			got = append(got, fmt.Sprint(found.Name, " ", found.Level))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, f.Conditions(), c.want)
		}
	}
}

func TestALimitThatARuleSetsIsTakenAtItsWord(t *testing.T) {
	f := &Fleet{Now: now, jobs: map[string]queue.Job{}}
	lull(time.Minute, time.Second)(f)
	for limit, want := range map[time.Duration]int{30 * time.Second: 1, 2 * time.Minute: 0} {
		if got := f.Check(Rule{When: "no_progress", LongerThan: limit}); len(got) != want {
			t.Errorf("a limit of %v found %v", limit, got)
		}
	}
}
