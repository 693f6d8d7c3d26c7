package autoscale_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func TestNothingQueuedAnd25RunningAtTenSlotsIsThreeReplicas(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		started := make(chan struct{}, 25)
		for _, jobs := range []int{10, 10, 5} {
			f.enqueue(plain, jobs)
			f.occupy(plain, 10, started)
			for range jobs {
				<-started
			}
		}
		for range 3 {
			f.expect(autoscale.Config{}, 3, "0 waiting")
			f.store.Advance(time.Minute)
		}
	})
}

func TestJobsThatMoreSlotsWouldNotStartNeedNone(t *testing.T) {
	limited := worker.Define[task]("limited", worker.LimitPer(2))
	rated := worker.Define[task]("rated", worker.RatePer(3, time.Hour))
	for name, tc := range map[string]struct {
		kind    *worker.Kind[task]
		after   time.Duration
		waiting int
	}{
		"ready":                       {plain, 0, 100},
		"due before a boot could end": {plain, 20 * time.Second, 100},
		"due later":                   {plain, time.Hour, 0},
		"blocked":                     {limited, 0, 2},
		"due, and then blocked":       {limited, 20 * time.Second, 2},
		"past their rate":             {rated, 0, 3},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, f *fleet) {
				f.publish(tc.kind)
				f.enqueue(tc.kind, 100, worker.After(tc.after))
				config := autoscale.Config{Slots: 1, Assume: time.Hour, ScaleToZero: true}
				f.expect(config, tc.waiting, "")
			})
		})
	}
}

func TestThrottledJobsKeepOneWorkerToLetThemThrough(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		rated := worker.Define[task]("rated", worker.RatePer(3, 30*24*time.Hour))
		f.enqueue(rated, 100)
		f.publish(rated)
		f.expect(autoscale.Config{Slots: 1, ScaleToZero: true}, 1, "1 waiting")
	})
}

func TestJobsThatNoWorkerHandlesAreLeftOut(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		started := make(chan struct{}, 1)
		f.enqueue(plain, 1)
		f.occupy(plain, 1, started)
		<-started
		f.enqueue(worker.Define[task]("retired", worker.Queue("work")), 1000)
		f.expect(f.config(), 1, "1000 left out")

		newer := worker.Define[task](plain.Name(), worker.Queue("work"), worker.Version(2, func(old task) (task, error) { return old, nil }))
		f.enqueue(newer, 500)
		f.enqueue(newer, 500, worker.After(10*time.Second))
		f.expect(f.config(), 1, "1500 left out")
	})
}

func TestAPoolCountsItsOwnQueuesEachAtItsTarget(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		for _, queue := range []string{"urgent", "bulk", "another pool's"} {
			f.enqueue(plain, 170, worker.Queue(queue))
		}
		config := f.config()
		config.Boot = time.Nanosecond
		config.Queues = map[string]time.Duration{"urgent": 99 * time.Second, "bulk": 1000 * time.Second}
		f.expect(config, 23, "340 waiting")
	})
}

func TestRunTimesComeFromOutsideThenTheHourThenTheDay(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		finish := func(ago time.Duration, jobs int, each time.Duration) {
			f.store.Advance(-ago)
			defer f.store.Advance(ago)
			r := stats.In(f.store.Keyspace).NewRecorder()
			for range jobs {
				r.Ended(&job.Meta{Lane: job.Lane{Kind: "plain", Queue: "elsewhere"}}, job.EndCompleted, each)
			}
			must.OK(t, r.Flush(t.Context()))
		}
		f.enqueue(plain, 10)
		config := autoscale.Config{Max: 1}
		f.expect(config, 1, "(10.0 s of work)")
		finish(5*time.Hour, 10, 8*time.Second)
		finish(0, 10, 2*time.Second)
		f.expect(config, 1, "(50.0 s of work)")
		finish(0, 10, 2*time.Second)
		f.expect(config, 1, "(20.0 s of work)")

		var mean time.Duration
		var down error
		config.RunTimes = autoscale.RunTimesFunc(func(context.Context, string) (time.Duration, error) { return mean, down })
		f.expect(config, 1, "(20.0 s of work)")
		mean = 7 * time.Second
		f.expect(config, 1, "(70.0 s of work)")
		down = errors.New("the APM is down")
		if _, err := f.controller(config).Once(t.Context()); !errors.Is(err, down) {
			t.Errorf("got %v", err)
		}
	})
}

func TestADecisionCostsTheSameCommandsForAnyBacklog(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		// Start just past an hour, so that both decisions read the same periods of statistics.
		f.store.Advance(time.Until(time.Now().Truncate(time.Hour).Add(time.Hour)))
		commands := 0
		counter := redistest.Fail(f.store.Redis, 0, func(redis.Cmder) bool { commands++; return false })
		var costs []int
		for _, jobs := range []int{10, 10, 5000} { // the first round loads the scripts
			counter.Clear()
			f.enqueue(plain, jobs)
			counter.Arm(1)
			commands = 0
			f.expect(autoscale.Config{Max: 1}, 1, "")
			costs = append(costs, commands)
		}
		if costs[1] != costs[2] || costs[1] == 0 {
			t.Errorf("took %v commands", costs)
		}
	})
}
