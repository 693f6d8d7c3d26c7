package main

import (
	"context"
	"fmt"
	"os"
	"runtime/pprof"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const grace = time.Second

// A round is one life of a fleet: a storm of jobs, actions and faults, a calm in which every job must end, and
// the months in which all that they left must go.
type round struct {
	mu sync.Mutex // guards all of the round, its Redis and its model; nothing waits while it holds this
	*model

	seed       uint64
	partitions int
	lease      time.Duration
	features   []feature

	redis              *redisServer
	bucket             *memoryBucket
	outage             outage
	processes          []*process
	producer, operator *process
	failedCommand      []string // in the script that is running
	stormEnds          time.Time

	storm   sync.WaitGroup // what must be over before the calm
	running sync.WaitGroup // the workers
}

// play plays one round on a clock of its own.
func play(t *testing.T, seed uint64, o options) (result *report) {
	result = newReport()
	defer time.AfterFunc(2*time.Minute, func() { reportHang(seed) }).Stop()
	defer func() {
		if leak := recover(); leak != nil { // synctest panics if a goroutine outlives the round
			result.violations = append(result.violations, violation{rule: bounded, text: fmt.Sprint(leak)})
		}
	}()
	// The label shows in the trace of a panic.
	pprof.Do(context.Background(), pprof.Labels("round", strconv.FormatUint(seed, 10)), func(context.Context) {
		synctest.Test(t, func(*testing.T) {
			r := newRound(seed, o, result)
			for _, phase := range []func(){r.rage, r.settle, r.finishJobs, r.age} {
				if r.isSound() {
					phase()
				}
			}
			r.close()
		})
	})
	return result
}

func reportHang(seed uint64) {
	_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
	fmt.Fprintf(os.Stderr, "The clock of round %d has stopped: a goroutine spins, or waits for a mutex whose holder waits for time.\n", seed)
	os.Exit(2)
}

func newRound(seed uint64, o options, result *report) *round {
	d := newDice(seed, "fleet")
	r := &round{
		seed: seed, partitions: pick(d, 1, 1, 1, 12), lease: pick(d, 3*time.Second, 8*time.Second),
		redis: newRedisServer(seed, o.edits), bucket: &memoryBucket{objects: map[string]object{}}, model: newModel(result, o.verbose),
	}
	r.title = fmt.Sprintf("Round %d, with %d partitions and a lease of %v:", seed, r.partitions, r.lease)
	r.count(workload, fmt.Sprintf("rounds on %d partitions", r.partitions))
	r.checks = promises(r)
	r.features = features(r)
	for _, f := range r.features {
		r.checks = append(r.checks, f.check)
	}
	r.producer, r.operator = r.newProcess("the producer", d), r.newProcess("the operator", d)
	r.locked(func() {
		for range d.between(2, 3) {
			r.startWorker(d, d.between(1, latestVersion))
		}
	})
	return r
}

func (r *round) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *round) isSound() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.violations) == 0
}

// later calls f under the lock after a time, or at the end of the storm.
func (r *round) later(wait time.Duration, f func()) {
	r.storm.Go(func() {
		time.Sleep(min(wait, time.Until(r.stormEnds)))
		r.locked(f)
	})
}

// rage draws all that is to happen in the storm, and waits until it has.
func (r *round) rage() {
	length := 3*r.lease + 6*time.Second
	r.stormEnds = time.Now().Add(length)
	scatter := func(purpose string, count int, happen func(dice)) {
		d := newDice(r.seed, purpose)
		for range count {
			own := d.fork()
			r.storm.Go(func() {
				time.Sleep(own.upTo(length))
				happen(own)
			})
		}
	}
	scatter("jobs", 70, r.produce)
	scatter("actions", 50, r.operate)
	chosen := r.chooseFaults()
	scatter("faults", 200, func(d dice) {
		f := pickWeighted(d, chosen, func(f fault) int { return f.weight })
		r.locked(func() { f.apply(r, d, sync.OnceFunc(func() { r.count(struck, f.name) })) })
	})
	time.Sleep(length)
	r.locked(r.disarm)
	r.storm.Wait()
}

func (r *round) chooseFaults() (chosen []fault) {
	d := newDice(r.seed, "sorts of fault")
	for _, f := range faults {
		if d.oneIn(f.oneIn) {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

// disarm removes the faults that are still waiting for something to strike.
func (r *round) disarm() {
	r.outage, r.redis.scripts.fails = outage{}, nil
	for _, p := range r.processes {
		p.traps, p.onUpload = nil, nil
	}
}

func (r *round) stopWorkers() {
	r.locked(func() {
		for _, p := range r.workers() {
			p.terminate()
		}
	})
	r.running.Wait()
}

func (r *round) close() {
	r.stopWorkers()
	r.locked(func() {
		r.producer.kill()
		r.operator.kill()
	})
	time.Sleep(time.Hour) // for whatever sleeps in a dead process
	r.redis.data.Close()
}
