package queue

import (
	"testing"
	"time"
)

func TestAWorkerIsListedWithNoMoreJobsThanSlots(t *testing.T) {
	var jobs []RunningJob
	for _, claim := range []string{"live.0.1", "live.0.1", "live.0.1", "dead.0.1", "dead.0.1", "dead.0.1"} {
		jobs = append(jobs, RunningJob{Job: Job{Claim: claim}})
	}
	jobs[2].Began = time.Now()
	got := withoutStandbys(jobs, map[string]WorkerInfo{"live": {ID: "live", Concurrency: 2}})
	if len(got) != 5 || got[1].Began.IsZero() || got[2].Worker() != "dead" {
		t.Fatalf("listed %+v", got)
	}
}
