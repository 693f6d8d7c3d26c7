package autoscale

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

// replay feeds Decide one kind of one-second jobs, on replicas of 10 slots.
type replay struct {
	Config
	memory Memory
	now    time.Time
	live   int
}

func (r *replay) after(d time.Duration, waiting, busy int) Decision {
	r.now = r.now.Add(d)
	k := Kind{Waiting: waiting, Running: running(busy, 0), Mean: time.Second}
	var decision Decision
	decision, r.memory = r.Decide(r.memory, r.now, Demand{Queues: oneQueue(DefaultWithin, k), Slots: 10, Live: r.live})
	return decision
}

func expect(t *testing.T, d Decision, replicas int, reason string) {
	t.Helper()
	if d.Replicas != replicas || !strings.Contains(d.Reason, reason) {
		t.Fatalf("got %v, want %d and %q", d, replicas, reason)
	}
}

func TestScalesUpAtOnceAndDoesNotAskAgainForBootingReplicas(t *testing.T) {
	r := replay{live: 1}
	expect(t, r.after(time.Second, 0, 0), 1, "0 waiting")
	expect(t, r.after(time.Second, 20000, 10), 9, "20000 waiting")
	for waiting := 19950; waiting > 19700; waiting -= 50 {
		expect(t, r.after(5*time.Second, waiting, 10), 9, "8 still booting")
	}
}

func TestScalesDownOnlyAfterASteadyWindow(t *testing.T) {
	r := replay{Config: Config{Window: time.Minute}, live: 8}
	expect(t, r.after(time.Second, 20000, 80), 8, "")
	expect(t, r.after(time.Second, 0, 0), 8, "keeping 8")
	expect(t, r.after(59*time.Second, 0, 0), 8, "keeping 8")
	expect(t, r.after(time.Second, 0, 0), 1, "the minimum is 1")
}

func TestRunningJobsAloneHoldTheWindow(t *testing.T) {
	r := replay{live: 3}
	expect(t, r.after(time.Second, 0, 25), 3, "25 running")
	expect(t, r.after(50*time.Second, 0, 25), 3, "25 running")
	expect(t, r.after(50*time.Second, 0, 0), 3, "keeping 3")
	expect(t, r.after(50*time.Second, 0, 0), 1, "")
}

func TestNeitherAFirstLookNorAGapCountsAsAQuietWindow(t *testing.T) {
	r := replay{live: 8}
	expect(t, r.after(time.Hour, 0, 0), 8, "keeping 8")
	expect(t, r.after(time.Hour, 20000, 80), 8, "")
	expect(t, r.after(time.Hour, 0, 0), 8, "keeping 8")
	expect(t, r.after(time.Hour, 0, 0), 1, "")
}

func TestASwingingBacklogCausesNoScaleIn(t *testing.T) {
	for _, interval := range []time.Duration{time.Second, 5 * time.Second, 7 * time.Second, 15 * time.Second} {
		var m Memory
		var d Decision
		for at := time.Duration(0); at < time.Hour; at += interval {
			k := Kind{Waiting: int(at/(10*time.Second)) % 2 * 1000, Mean: 5 * time.Second}
			d, m = Config{}.Decide(m, time.Unix(0, 0).Add(at), Demand{Queues: oneQueue(DefaultWithin, k), Live: d.Replicas})
			if d.Replicas < d.From {
				t.Fatalf("deciding every %v, at %v: %v", interval, at, d)
			}
		}
		expect(t, d, 23, "")
	}
}

func TestABacklogKeepsItsReplicasAsItDrains(t *testing.T) {
	r := replay{live: 8}
	for waiting := 20000; waiting > 0; waiting -= 400 {
		expect(t, r.after(5*time.Second, waiting, 80), 8, "")
	}
}

func TestJobsOnStoppingReplicasDoNotBringThemBack(t *testing.T) {
	r := replay{live: 3}
	r.after(time.Second, 0, 15)
	expect(t, r.after(50*time.Second, 0, 15), 2, "")
	expect(t, r.after(time.Second, 0, 25), 2, "1 still stopping")
}

func TestLastingArrivalsKeepReplicasThroughAnIdleMoment(t *testing.T) {
	r := replay{live: 10}
	for range 60 {
		r.after(5*time.Second, 0, 100)
	}
	expect(t, r.after(time.Second, 0, 0), 7, "kept for arrivals")
}

func TestBounds(t *testing.T) {
	expect(t, (&replay{}).after(time.Second, 1e7, 0), 100, "the maximum is 100")
	expect(t, (&replay{Config: Config{Min: 3}}).after(time.Second, 0, 0), 3, "the minimum is 3")
	r := replay{Config: Config{ScaleToZero: true}}
	expect(t, r.after(time.Second, 0, 0), 0, "")
	expect(t, r.after(time.Second, 1, 0), 1, "1 waiting")
}

func TestDecideChangesNeitherItsMemoryNorItsDemand(t *testing.T) {
	build := func() (Memory, Demand) {
		r := replay{live: 1}
		for waiting := 90000; waiting > 0; waiting -= 10000 {
			r.after(5*time.Second, waiting, 10)
		}
		return r.memory, Demand{Queues: oneQueue(time.Minute, Kind{Waiting: 5, Mean: time.Second})}
	}
	m, d := build()
	Config{}.Decide(m, time.Time{}.Add(time.Minute), d)
	if wantM, wantD := build(); !reflect.DeepEqual(m, wantM) || !reflect.DeepEqual(d, wantD) {
		t.Errorf("got %+v and %+v", m, d)
	}
}
