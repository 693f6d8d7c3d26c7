package autoscale

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func oneQueue(within time.Duration, kinds ...Kind) []Queue {
	return []Queue{{Name: "q", Within: within, Kinds: kinds}}
}

func running(n int, elapsed time.Duration) []time.Duration {
	return slices.Repeat([]time.Duration{elapsed}, n)
}

func TestEstimate(t *testing.T) {
	backlog := Kind{Waiting: 7500, Mean: 300 * ms}
	for name, tc := range map[string]struct {
		Demand
		want int
	}{
		"no work needs nothing":   {Demand{Queues: oneQueue(time.Minute)}, 0},
		"the rule of thumb":       {Demand{Queues: oneQueue(30*time.Second, backlog)}, 75},
		"replicas are rounded up": {Demand{Queues: oneQueue(30*time.Second, backlog), Slots: 10}, 8},
		"kinds add up":            {Demand{Queues: oneQueue(30*time.Second, backlog, Kind{Waiting: 30, Mean: 5 * time.Second})}, 80},
		"each queue has its target": {
			Demand{Queues: append(oneQueue(30*time.Second, backlog), oneQueue(90*time.Second, backlog)...)}, 100,
		},
		"one long job needs one slot": {Demand{Queues: oneQueue(30*time.Second, Kind{Waiting: 1, Mean: 10 * time.Hour})}, 1},
		"nothing queued and 25 running, at 10 a replica": {
			Demand{Queues: oneQueue(DefaultWithin, Kind{Running: running(25, ms), Mean: 50 * ms}), Slots: 10}, 3,
		},
		"jobs far from their end keep their slots": {
			Demand{Queues: oneQueue(30*time.Second, backlog, Kind{Running: running(10, 0), Mean: time.Hour})}, 85,
		},
		"jobs near their end free them": {
			Demand{Queues: oneQueue(30*time.Second, backlog, Kind{Running: running(10, 2*time.Second), Mean: 5 * time.Second})}, 76,
		},
		"jobs far past their mean are not about to end": {
			Demand{Queues: oneQueue(30*time.Second, backlog, Kind{Running: running(10, time.Hour), Mean: time.Second})}, 85,
		},
		"arrivals need slots with no backlog": {Demand{Queues: []Queue{{Within: time.Minute, Arriving: 12}}}, 12},
		"new replicas have less time": {
			// 25 live ones do a third, and 1,500 s of work is left for 20 s.
			Demand{Queues: oneQueue(30*time.Second, backlog), Live: 25, Boot: 10 * time.Second}, 100,
		},
		"live replicas need no boot": {Demand{Queues: oneQueue(30*time.Second, backlog), Live: 80, Boot: time.Hour}, 75},
		"a hopeless boot asks for four times at most": {
			Demand{Queues: oneQueue(30*time.Second, backlog), Boot: time.Hour}, 300,
		},
		"a late queue asks for more": {
			Demand{Queues: []Queue{{Within: 30 * time.Second, Oldest: time.Hour, Kinds: []Kind{backlog}}}}, 300,
		},
	} {
		if got := Estimate(tc.Demand); got.Replicas != tc.want {
			t.Errorf("%s: got %d (%s), want %d", name, got.Replicas, got.Reason, tc.want)
		}
	}
}

func TestMoreJobsNeverNeedFewerReplicasNorMoreSlotsThanJobs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	upTo := func(d time.Duration) time.Duration { return 1 + time.Duration(r.Int64N(int64(d))>>r.IntN(12)) }
	for range 5000 {
		k := Kind{Waiting: r.IntN(1 << r.IntN(24)), Running: running(r.IntN(20), upTo(time.Hour)), Mean: upTo(time.Hour)}
		d := Demand{Queues: oneQueue(upTo(time.Hour), k), Live: r.IntN(50), Boot: upTo(time.Minute)}
		d.Queues[0].Oldest = upTo(time.Hour)
		before := Estimate(d).Replicas
		if before < len(k.Running) || before > k.Waiting+len(k.Running) {
			t.Fatalf("%+v needs %d", d, before)
		}
		d.Queues[0].Kinds[0].Waiting += r.IntN(100)
		if after := Estimate(d).Replicas; after < before {
			t.Fatalf("%+v needs %d, but %d with fewer jobs", d, after, before)
		}
	}
}
