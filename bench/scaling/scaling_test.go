package scaling

import "testing"

func TestControllerIsOnTimeWhereThePlainRuleIsNot(t *testing.T) {
	for _, w := range Workloads {
		days := []Day{w.Draw(7)}
		ours := Run(days, Controller)
		if ours.LateShare() > MostLate || ours.WorkerHours < LeastHours(days) {
			t.Errorf("%s: the controller gave %v, for %.1f hours of work", w.Name, ours, LeastHours(days))
		}
		if plain := Run(days, PlainRule); plain.LateShare() <= MostLate {
			t.Errorf("%s is too easy: the plain rule gave %v", w.Name, plain)
		}
	}
}

func TestOneReplicaStartsABatchAtItsOwnPace(t *testing.T) {
	d := Day{
		Workload: Workload{targets: []int{99}, kinds: []kind{{mean: 1}}},
		arrivals: []batch{{at: 10, jobs: 400 * slots, each: 1}},
	}
	got := Run([]Day{d}, func() Scaler { return func(*fleet) int { return 1 } })
	if got.LateShare() != 0.75 || got.WorkerHours < 23.99 || got.WorkerHours > 24.01 {
		t.Errorf("got %v, want three quarters late in 24 worker-hours", got)
	}
}
