package stats

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

// lanesPerFlush bounds how long one call holds Redis, and so what a worker with many kinds costs it.
const lanesPerFlush = 25

// A Recorder adds up a worker's runs, and adds them to the fleet's statistics exactly once. It is safe
// for concurrent use.
type Recorder struct {
	home *script.Partition

	mu           sync.Mutex
	tallies      map[job.LaneName]*Tally
	order        []job.LaneName // the longest unflushed first
	failures     []Incident
	failingSince time.Time

	flushing   chan struct{} // full during a flush; unlike a mutex, it can be given up on
	sequence   script.Sequence
	unanswered []call
}

// A call has its place in the Recorder's sequence, and is sent until Redis answers it.
type call func(context.Context) (script.None, error)

// NewRecorder returns an empty Recorder.
func (s Store) NewRecorder() *Recorder {
	return &Recorder{home: s.home, sequence: script.NewSequence(), flushing: make(chan struct{}, 1), tallies: map[job.LaneName]*Tally{}}
}

// tally needs the lock.
func (r *Recorder) tally(lane job.LaneName) *Tally {
	t := r.tallies[lane]
	if t == nil {
		t = new(Tally)
		r.tallies[lane], r.order = t, append(r.order, lane)
	}
	return t
}

// Started notes how long jobs have waited for the runs that start now.
func (r *Recorder) Started(jobs []job.Record, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var t *Tally
	for i := range jobs {
		j := &jobs[i]
		if i == 0 || j.Meta != jobs[i-1].Meta { // plain jobs of a lane share theirs
			t = r.tally(j.Name())
		}
		since := int64(j.ReadySince)
		if since == 0 {
			since = job.CreatedAt(j.ID).UnixMilli()
		}
		t.Wait.Observe(time.Duration(now.UnixMicro()-1000*since) * time.Microsecond)
	}
}

// Ended notes how a run ended, and how long it took.
func (r *Recorder) Ended(j *job.Meta, ending job.Ending, ran time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch ending {
	case job.EndCompleted:
		t := r.tally(j.Name())
		t.Completed++
		t.Run.Observe(j.Ran.Duration() + ran)
	case job.EndFailed:
		r.tally(j.Name()).Failed++
	case job.EndDead:
		t := r.tally(j.Name())
		t.Failed++
		t.Dead++
	case job.EndInterrupted:
		r.tally(j.Name()).Interrupted++
	}
}

// Recovered notes the jobs that were taken back from dead workers.
func (r *Recorder) Recovered(jobs []queue.Casualty) {
	for _, j := range jobs {
		if job.Ending(j.Detail) != job.EndInterrupted {
			r.Failed(&job.Record{ID: j.ID, Meta: &job.Meta{Lane: job.Lane{Kind: j.Kind}}}, crashCause, nil)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range jobs {
		t := r.tally(job.LaneName{Queue: j.Queue, Kind: j.Kind})
		switch job.Ending(j.Detail) {
		case job.EndInterrupted:
			t.Interrupted++
		case job.EndDead:
			t.Crashed++
			t.Dead++
		default:
			t.Crashed++
		}
	}
}

// FlushSome sends the failures and the lanes that have waited longest, and reports whether there were any.
// After an error the next flush repeats the call.
func (r *Recorder) FlushSome(ctx context.Context) (sent bool, err error) {
	select {
	case r.flushing <- struct{}{}:
		defer func() { <-r.flushing }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if len(r.unanswered) == 0 {
		if lanes := r.take(); len(lanes) > 0 {
			r.unanswered = append(r.unanswered, r.addTallies(lanes))
		}
		if failures, since := r.takeFailures(); failures != nil {
			r.unanswered = append(r.unanswered, r.addFailures(failures, since))
		}
	}
	for len(r.unanswered) > 0 {
		if _, err := r.unanswered[0](ctx); err != nil {
			return false, err
		}
		r.unanswered, sent = r.unanswered[1:], true
	}
	return sent, nil
}

// Flush sends everything.
func (r *Recorder) Flush(ctx context.Context) error {
	for {
		if sent, err := r.FlushSome(ctx); !sent {
			return err
		}
	}
}

func (r *Recorder) take() map[job.LaneName]*Tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := map[job.LaneName]*Tally{}
	for len(r.order) > 0 && len(taken) < lanesPerFlush {
		lane := r.order[0]
		taken[lane], r.order = r.tallies[lane], r.order[1:]
		delete(r.tallies, lane)
	}
	return taken
}

// entry returns a map's value, which it makes if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
