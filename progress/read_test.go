package progress

import (
	"testing"
	"time"

	"github.com/baton/baton/worker"
)

func TestAJobThatHasEndedHasNoTimeLeft(t *testing.T) {
	for state, want := range map[worker.State]time.Duration{worker.Running: 3 * time.Second, worker.Cancelled: 0, worker.Dead: 0} {
		step := Step{Position: 1, Total: 4, Elapsed: time.Second}
		step.estimate(state)
		if step.TimeLeft != want {
			t.Errorf("a %s job has %v left, want %v", state, step.TimeLeft, want)
		}
	}
}
