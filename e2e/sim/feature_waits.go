package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

var (
	awaitsHolding = define[args]("awaits, holding its key", worker.LimitPer(atOnce, "key"))
	awaitsFreeing = define[args]("awaits, freeing its key", worker.LimitPer(1, "key"), worker.ReleaseLimitWhileWaiting())
)

const (
	signalName = "confirm"
	noSignal   = -1 // the answer of a wait whose deadline passed; signals are from 1 up
	noDeadline = time.Duration(math.MaxInt64)
)

// A wait is what is known of the signal and the sleep of one life of a job.
type wait struct {
	accepted, answer int // 0 until there is one
	answered         time.Time
	cutShort         bool // an operator has rescheduled the job
}

type waits map[*life]*wait

func (ws waits) of(l *life) *wait {
	if ws[l] == nil {
		ws[l] = new(wait)
	}
	return ws[l]
}

func (a args) timeout() time.Duration {
	return pick(a.dice("timeout", 0), 200*time.Millisecond, 1200*time.Millisecond, noDeadline)
}

func (j *job) awaitsSignals() bool {
	return j.kind == awaitsHolding.Name() || j.kind == awaitsFreeing.Name()
}

// signalsAndSleeps wait for a signal, which may come early, late, twice, or of the wrong type. Then they sleep.
func signalsAndSleeps(r *round) feature {
	ws := waits{}
	return feature{
		weight: 4,
		handle: func(p *process, w *worker.Worker) {
			serve(p, w, awaitsHolding, ws.awaitAndSleep)
			serve(p, w, awaitsFreeing, ws.awaitAndSleep)
		},
		produce: func(d dice, a args) {
			r.enqueue(pick(d, awaitsHolding, awaitsFreeing), d, a)
			j := r.choose(d, func(j *job) bool { return j.args.Name == a.Name })
			for range d.IntN(4) {
				time.Sleep(d.upTo(pick(d, 5*time.Millisecond, 300*time.Millisecond, time.Second)))
				if j != nil && d.oneIn(4) && a.timeout() != noDeadline {
					_ = r.producer.client.Signal(context.Background(), j.id, signalName, "of the wrong type")
				} else if j != nil {
					_ = ws.send(r, j, d.between(1, 2))
				}
			}
		},
		check: check{
			changed: func(ch *change) {
				if ch.has("reschedule") {
					ws.of(ch.job.life(ch.job.Generation)).cutShort = true
				}
			},
			started: func(x *run) { x.requireLimit(atOnce, awaitsHolding.Name()) },
			settled: func() { ws.answerTheRest(r) },
		},
	}
}

func (ws waits) send(r *round, j *job, value int) error {
	var generation int
	r.locked(func() { generation = j.Generation })
	err := r.producer.client.Signal(context.Background(), j.id, signalName, value)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.note(j, "the signal %d returns %v", value, err)
	if err == nil && j.exists && j.Generation == generation {
		r.count(workload, "signals accepted")
		w := ws.of(j.life(generation))
		r.require(exactlyOnce, w.accepted == 0 || w.accepted == value, j, "accepted the signal %d after %d", value, w.accepted)
		r.require(exactlyOnce, w.answer == 0 || w.answer == value, j, "accepted the signal %d after the answer %d", value, w.answer)
		w.accepted = value
	}
	return err
}

// answerTheRest requires that only jobs with no signal and no deadline still wait, and sends those one.
func (ws waits) answerTheRest(r *round) {
	var open []*job
	r.eachJob(func(j *job) {
		if !j.awaitsSignals() || !j.exists {
			return
		}
		if j.state() == worker.Waiting {
			r.require(jobsEnd, j.args.timeout() == noDeadline, j, "waits past its deadline")
			r.require(runsOnce, ws.of(j.life(j.Generation)).accepted == 0, j, "waits for a signal that it has accepted")
		}
		open = append(open, j)
	})
	for _, j := range open {
		for range 100 { // its connections may all have been cut
			if err := ws.send(r, j, 1); err == nil || errors.Is(err, worker.ErrWrongState) || errors.Is(err, worker.ErrNotFound) {
				break
			}
		}
	}
	if open != nil {
		r.awaitQuiet()
	}
}

func (ws waits) awaitAndSleep(ctx context.Context, x *run) error {
	answer, err := iteration.Await[int](ctx, x.raw, signalName, x.args.timeout())
	if errors.Is(err, iteration.ErrDeadline) {
		answer, err = noSignal, nil
	}
	if err != nil {
		return err
	}
	x.locked(func() { ws.verifyAnswer(x, answer) })
	nap := x.args.dice("nap", 0).upTo(time.Second)
	if err := iteration.Sleep(ctx, x.raw, "nap", nap); err != nil {
		return err
	}
	x.locked(func() {
		w := ws.of(x.life)
		slept := time.Since(w.answered) + time.Millisecond // Redis counts whole ones
		x.require(limits, slept >= nap || w.cutShort || !x.trusted(), x.job, "slept for %v of %v", slept, nap)
	})
	return atOneGo(ctx, x)
}

func (ws waits) verifyAnswer(x *run, answer int) {
	w := ws.of(x.life)
	if w.answered.IsZero() {
		w.answered = time.Now()
	}
	if !x.trusted() {
		return
	}
	x.require(noGuessing, slices.Contains([]int{noSignal, 1, 2}, answer), x.job, "got the signal %d, which nobody sent", answer)
	x.require(exactlyOnce, w.answer == 0 || w.answer == answer, x.job, "got the answer %d after %d", answer, w.answer)
	x.require(exactlyOnce, w.accepted == 0 || w.accepted == answer, x.job, "got the answer %d, and had accepted %d", answer, w.accepted)
	if answer == noSignal {
		x.count(workload, "waits that met their deadline")
		waited := time.Since(x.job.claims[0].began) + time.Millisecond
		x.require(limits, waited >= x.args.timeout(), x.job, "met its deadline after %v", waited)
	}
	w.answer = answer
}
