package web

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

func TestADeployIsJudgedByTheWorkItWouldRepeat(t *testing.T) {
	now := time.Now()
	running := func(began, saved time.Duration) (r admin.Run) {
		r.Began = now.Add(-began)
		if saved > 0 {
			r.Saved = now.Add(-saved)
		}
		return r
	}
	for name, c := range map[string]struct {
		job   admin.Run
		level admin.Verdict
		says  string
	}{
		"short":                   {running(2*time.Second, 0), admin.OK, "finish or start again"},
		"before a heartbeat":      {admin.Run{}, admin.OK, "finish or start again"},
		"long, and checkpointing": {running(time.Hour, time.Second), admin.OK, "carry on"},
		"just resumed":            {running(time.Second, time.Hour), admin.OK, "carry on"},
		"long, and never saved":   {running(time.Hour, 0), admin.Warning, "repeat 1h"},
		"stalled in a unit":       {running(time.Hour, 3*time.Minute), admin.Warning, "repeat 3m"},
		"stuck":                   {admin.Run{Stuck: true}, admin.Problem, "stuck on w1"},
	} {
		workers := []admin.Worker{{Name: "w1", Jobs: []admin.Run{c.job}}}
		if v := deploy(runsOf(now, workers...), workers); v.Level != c.level || !strings.Contains(v.Reasons[0].Text, c.says) {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestHealthIsTheWorstOfItsReasons(t *testing.T) {
	ready := map[worker.State]int64{worker.Ready: 3}
	served := admin.Queue{Kinds: []admin.QueueKind{{Load: admin.Load{Jobs: ready, Workers: 1}}}}
	unserved := admin.Queue{Kinds: []admin.QueueKind{{Load: admin.Load{Jobs: ready}}}}
	slow, paused := admin.Queue{Load: admin.Load{Oldest: time.Hour}}, admin.Queue{Paused: true}
	for _, c := range []struct {
		queues []admin.Queue
		level  admin.Verdict
		more   int
	}{
		{[]admin.Queue{served}, admin.OK, 0},
		{[]admin.Queue{served, slow}, admin.Warning, 0},
		{[]admin.Queue{paused, slow, slow, slow, unserved}, admin.Problem, 1},
	} {
		o := &admin.Overview{Load: admin.Load{Workers: 1}, Queues: c.queues}
		if v := health(o, admin.Totals{}, &admin.Alerts{}, nil); v.Level != c.level || v.More != c.more {
			t.Errorf("got %+v, want %s", v, c.level)
		}
	}
}

func TestAChartsGridIsRoundAndHoldsItsPeak(t *testing.T) {
	for _, unit := range []scale{amounts, seconds} {
		for peak := 0.0001; peak < 1e10; peak *= 1.37 {
			if top := gridLines * unit.step(peak); top < peak || top > max(4*peak, gridLines*unit.steps[0]) {
				t.Fatalf("a peak of %g has a grid up to %g", peak, top)
			}
		}
	}
	if got, _ := linePaths([]float64{10, 20, math.NaN(), 40}, 25, lines); got != "M12.50 90.00L37.50 80.00h.01M87.50 60.00h.01" {
		t.Errorf("a line with a gap is %q", got)
	}
}

func TestEveryStateHasATab(t *testing.T) {
	for _, state := range admin.States() {
		if !slices.Contains(tabs, state) {
			t.Errorf("tabs lacks %s", state)
		}
	}
}

func TestArgumentsFitOnOneLine(t *testing.T) {
	for _, c := range [][2]string{
		{gist([]byte(`{"b":"x","a":[1],"c":null}`)), "b: x · a: [1] · c: null"}, {gist([]byte(`7`)), "7"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
