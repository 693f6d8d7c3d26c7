package web

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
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

func TestHealthIsTheWorstOfItsConditionsAndTheRestAreALink(t *testing.T) {
	if v := verdictOn(nil); v.Level != admin.OK {
		t.Errorf("got %+v", v)
	}
	v := verdictOn(append(slices.Repeat([]admin.Condition{{Level: admin.Notice}}, 5), admin.Condition{Level: admin.Problem}))
	v.shorten(maxReasons, "alerts")
	if v.Level != admin.Problem || v.Reasons[0].Level != admin.Problem || v.More != 1 || v.MoreLink != "alerts" {
		t.Errorf("got %+v", v)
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
