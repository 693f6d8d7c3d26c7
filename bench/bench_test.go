package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	runChild()
	os.Exit(m.Run())
}

func TestContendersTakeTurnsAndTheBestPeerIsTheOneToBeat(t *testing.T) {
	var order []string
	scoring := func(name string, values ...float64) contender {
		return contender{name, func(t *trial) (float64, error) {
			order = append(order, name)
			return values[t.round], nil
		}}
	}
	absent := contender{"absent", func(*trial) (float64, error) { return 0, fmt.Errorf("it is %w", testenv.ErrNotInstalled) }}
	all := []contender{scoring(baton, 9, 1, 4), scoring("low", 2, 2, 2), scoring("high", 16, 16, 16), absent}
	for _, tc := range []struct {
		comparison
		peer      string
		advantage float64
		met       bool
	}{
		{comparison{contenders: all, target: 1}, "high", 0.25, false},
		{comparison{contenders: all, target: 2, against: "low"}, "low", 2, true},
		{comparison{contenders: all, target: 1, lowerIsBetter: true}, "low", 0.5, false},
		{comparison{contenders: all[:1], limit: 5, lowerIsBetter: true}, "", 1.25, true},
		{comparison{contenders: all[:1], limit: 5}, "", 0.8, false},
	} {
		r, err := tc.measure(t.Context(), options{runs: 3})
		if err != nil {
			t.Fatal(err)
		}
		if r.PeerName != tc.peer || r.Advantage != tc.advantage || *r.Met != tc.met {
			t.Errorf("want %v over %q, met: %v; got\n%v", tc.advantage, tc.peer, tc.met, r)
		}
	}
	if want := []string{baton, "low", "high", baton}; !slices.Equal(order[:4], want) {
		t.Errorf("ran %v, want %v", order[:4], want)
	}
}

// cheat runs job 0 in place of every job.
type cheat struct{}

func (cheat) add(context.Context, load, []jobArgs) error { return nil }

func (cheat) work(_ context.Context, l load, handle func(jobArgs)) error {
	for range l.Jobs {
		handle(jobArgs{})
	}
	return nil
}

func (cheat) unfinished(context.Context) (int, error) { return 0, nil }

func TestWorkThatWasNotDoneIsAnError(t *testing.T) {
	d, l := goDriver{cheat{}}, load{Jobs: 3, Callers: 1, Batch: 1}
	if _, err := d.enqueue(t.Context(), l); err == nil || !strings.Contains(err.Error(), "gained 0") {
		t.Errorf("dropping every job: got %v", err)
	}
	if _, err := d.drain(t.Context(), l); err == nil || !strings.Contains(err.Error(), "ran 3 times") {
		t.Errorf("repeating one job: got %v", err)
	}
}

func TestProxyDelaysEveryRoundTrip(t *testing.T) {
	run := &trial{ctx: t.Context()}
	run.run(func(t *trial) (float64, error) {
		trip, err := calibrate(t)
		return float64(trip) / float64(roundTrip), err
	})
	if run.err != nil || run.value < 1 {
		t.Errorf("a round trip took %v of the delay, error %v", run.value, run.err)
	}
}
