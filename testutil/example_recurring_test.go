package testutil_test

import (
	"context"
	"testing"
	"time"

	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

var Meter = worker.Define[struct{}]("meter")

func TestUsageIsMeteredEveryHour(t *testing.T) {
	env, runs := testutil.New(t), 0
	Meter.Handle(env.Worker, func(context.Context, *worker.Job[struct{}]) error {
		runs++
		return nil
	})
	env.Worker.Add(recurring.Scheduler{Name: "billing", Tasks: []recurring.Task{
		{Key: "usage", Kind: Meter.Name(), Schedule: "every hour"},
	}})

	env.Advance(24 * time.Hour)
	env.Drain() // 24 runs

	env.Outage(6 * time.Hour)
	env.Drain() // one more: the task's policy for missed times is "latest"

	if runs != 25 {
		t.Errorf("it ran %d times", runs)
	}
}
