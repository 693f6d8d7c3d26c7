package store

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// lanesPerFlush bounds how long one call holds Redis, and so what a worker with many kinds costs it.
const lanesPerFlush = 25

var statsScript = link("stats")

// A Recorder adds up a worker's runs, and adds them to the fleet's statistics exactly once. It is safe
// for concurrent use.
type Recorder struct {
	partition *Partition
	stream    string

	mu       sync.Mutex
	tallies  map[LaneName]*Tally
	order    []LaneName // the longest unflushed first
	failures []Incident

	flushing   sync.Mutex
	seq        int64
	unanswered []pendingCall
}

type pendingCall struct {
	script *redis.Script
	args   []any
}

// NewRecorder returns an empty Recorder.
func (s *Store) NewRecorder() *Recorder {
	return &Recorder{partition: s.statsPartition(), stream: NewStreamID(), tallies: map[LaneName]*Tally{}}
}

// tally needs the lock.
func (r *Recorder) tally(lane LaneName) *Tally {
	t := r.tallies[lane]
	if t == nil {
		t = new(Tally)
		r.tallies[lane], r.order = t, append(r.order, lane)
	}
	return t
}

// Started notes how long jobs have waited for the runs that start now.
func (r *Recorder) Started(jobs []Record, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var t *Tally
	for i := range jobs {
		job := &jobs[i]
		if i == 0 || job.Meta != jobs[i-1].Meta { // plain jobs of a lane share theirs
			t = r.tally(job.Name())
		}
		since := int64(job.ReadySince)
		if since == 0 {
			since = CreatedAt(job.ID).UnixMilli()
		}
		t.Wait.Observe(time.Duration(now.UnixMicro()-1000*since) * time.Microsecond)
	}
}

// Ended notes how a run ended, and how long it took.
func (r *Recorder) Ended(job *Meta, ending Ending, ran time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch ending {
	case EndCompleted:
		t := r.tally(job.Name())
		t.Completed++
		t.Run.Observe(job.Ran.Duration() + ran)
	case EndFailed:
		r.tally(job.Name()).Failed++
	case EndDead:
		t := r.tally(job.Name())
		t.Failed++
		t.Dead++
	case EndInterrupted:
		r.tally(job.Name()).Interrupted++
	}
}

// Recovered notes the jobs that [Partition.Recover] took back.
func (r *Recorder) Recovered(jobs []Casualty) {
	for _, job := range jobs {
		if Ending(job.Detail) != EndInterrupted {
			r.Failed(job.Kind, job.ID, crashCause, nil)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, job := range jobs {
		switch t := r.tally(LaneName{job.Queue, job.Kind}); Ending(job.Detail) {
		case EndInterrupted:
			t.Interrupted++
		case EndDead:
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
	r.flushing.Lock()
	defer r.flushing.Unlock()
	if len(r.unanswered) == 0 {
		if lanes := r.take(); len(lanes) > 0 {
			r.seq++
			r.unanswered = append(r.unanswered, pendingCall{statsScript, flushArgs(r.stream, r.seq, lanes)})
		}
		if failures := r.takeFailures(); failures != nil {
			r.seq++
			r.unanswered = append(r.unanswered, pendingCall{incidentsScript, []any{r.stream, r.seq, encode(failures)}})
		}
	}
	for ; len(r.unanswered) > 0; r.unanswered, sent = r.unanswered[1:], true {
		if err := r.partition.run(ctx, r.unanswered[0].script, r.unanswered[0].args...).Err(); err != nil {
			return false, err
		}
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

func (r *Recorder) take() map[LaneName]*Tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := map[LaneName]*Tally{}
	for len(r.order) > 0 && len(taken) < lanesPerFlush {
		lane := r.order[0]
		taken[lane], r.order = r.tallies[lane], r.order[1:]
		delete(r.tallies, lane)
	}
	return taken
}

// flushArgs adds the sums of each queue and of the fleet, which spare a chart from reading every lane.
func flushArgs(stream string, seq int64, lanes map[LaneName]*Tally) []any {
	sums := map[LaneName]*Tally{}
	for lane, t := range lanes {
		for _, name := range []LaneName{lane, {Queue: lane.Queue}, {}} {
			entry(sums, name).Add(t)
		}
	}
	args := []any{stream, seq, len(resolutions)}
	for _, r := range resolutions {
		args = append(args, r.step.Milliseconds(), (r.keep + r.step).Milliseconds())
	}
	for name, t := range sums {
		args = append(args, name.field(), t.encode())
	}
	return args
}

// entry returns a map's value, which it makes if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
