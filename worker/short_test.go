package worker_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func loopOfThree(ctx context.Context, job *taskJob) error {
	_, err := iteration.Each(ctx, job, "three", iteration.Range(1, 3), func(context.Context, int64) error { return nil })
	return err
}

func loopAndStep(ctx context.Context, job *taskJob) error {
	return errors.Join(loopOfThree(ctx, job), iteration.Do(ctx, job, `a "step" {é}`, func(context.Context) error { return nil }))
}

func ownKeys(t *testing.T, rdb redis.UniversalClient, id string) []string {
	return must.Get(rdb.Keys(t.Context(), "*:job:"+id+":*").Result())
}

func stepsOf(t *testing.T, c *worker.Client, id string) []progress.Step {
	steps := must.Get(progress.Read(t.Context(), c, id)).Steps
	for i := range steps {
		if time.Since(steps[i].Updated).Abs() > time.Hour {
			t.Errorf("%s was updated at %v", steps[i].Name, steps[i].Updated)
		}
		steps[i].Elapsed, steps[i].Rate, steps[i].Updated = 0, 0, time.Time{}
	}
	return steps
}

func timelineOf(t *testing.T, c *worker.Client, id string) (whats []string) {
	for _, event := range must.Get(admin.New(c).Job(t.Context(), id)).Timeline {
		whats = append(whats, event.What)
	}
	return whats
}

func TestACompletedJobReportsTheSameWithoutKeysOfItsOwn(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[task]("short")
		kind.Handle(env.Worker, loopAndStep)
		resumed := enqueue(t, env.Client, kind, task{})
		env.Interrupt(testutil.AfterUnit(1))
		id := enqueue(t, env.Client, kind, task{})
		env.Drain()
		env.Expect(id, worker.Completed, 3, 0)
		want := stepsOf(t, env.Client, resumed)
		if got := stepsOf(t, env.Client, id); len(got) != 2 || !reflect.DeepEqual(got, want) {
			t.Errorf("its steps are %+v, and those of a job that resumed %+v", got, want)
		}
		if keys, timeline := ownKeys(t, rdb, id), timelineOf(t, env.Client, id); len(keys) > 0 || !slices.Equal(timeline, []string{"completed"}) {
			t.Errorf("it has the keys %q and the timeline %q", keys, timeline)
		}

		must.OK(t, env.Client.Restart(t.Context(), id))
		if steps := stepsOf(t, env.Client, id); len(steps) > 0 {
			t.Errorf("after a restart it has the steps %+v", steps)
		}
		env.Drain()
		if timeline := timelineOf(t, env.Client, id); !slices.Equal(timeline, []string{"completed", "restart", "completed"}) {
			t.Errorf("its timeline is %q", timeline)
		}
	})
}

func TestStepsKeepTheirKeysForADayAfterAWorkerOfTheFirstRelease(t *testing.T) {
	rdb := redistest.Mini(t)
	env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[task]("short")
	kind.Handle(env.Worker, loopOfThree)
	keysLeft := func() int {
		id := enqueue(t, env.Client, kind, task{})
		env.Drain()
		return len(ownKeys(t, rdb, id))
	}
	must.OK(t, rdb.HSet(t.Context(), "{baton:0}:meta", "last_beat", 1).Err()) // as its heartbeat does
	soon := keysLeft()
	env.Advance(25 * time.Hour)
	if later := keysLeft(); soon == 0 || later > 0 {
		t.Errorf("a job left %d keys, and a day later %d", soon, later)
	}
}

func TestTheEndOfAShortLoopIsCommittedBeforeTheNextStepAndWhileTheHandlerLingers(t *testing.T) {
	c, kind := clientOf(t, redistest.Real(t).Client(t)), worker.Define[task]("short", worker.MaxAttempts(1))
	finished := func(id string) bool {
		report, err := progress.Read(t.Context(), c, id)
		return err == nil && len(report.Steps) > 0 && report.Steps[0].Finished && report.Done == 3
	}
	lingering := make(chan bool)
	start(t, c, worker.Config{}, kind, func(ctx context.Context, job *taskJob) error {
		if err := loopOfThree(ctx, job); err != nil {
			return err
		}
		switch job.Args.Text {
		case "lingers":
			<-lingering
			return nil
		case "fails":
			return errors.New("after the loop")
		}
		return iteration.Do(ctx, job, "next", func(context.Context) error {
			if !finished(job.ID) {
				return errors.New("Redis does not have the loop")
			}
			return nil
		})
	})
	if status := must.Get(c.Wait(t.Context(), enqueue(t, c, kind, task{}))); status.State != worker.Completed {
		t.Error(status.Error)
	}
	failing := enqueue(t, c, kind, task{Text: "fails"})
	if reach(t, c, failing, worker.Dead); !finished(failing) {
		t.Error("a job that failed after its loop has lost it")
	}
	id := enqueue(t, c, kind, task{Text: "lingers"})
	defer close(lingering)
	must.Eventually(t, "the loop is committed", func() bool { return finished(id) })
}

func TestACommitThatFailsHoldsUpNoneOfThoseThatShareItsCall(t *testing.T) {
	const jobs = 200
	rdb := redistest.Real(t).Client(t)
	c, kind := clientOf(t, rdb), worker.Define[task]("short")
	ids := enqueueMany(t, c, kind, tasks(jobs))
	mend := spoilKey(t, rdb, "job:"+ids[jobs/2]+":0:steps")
	redistest.Fail(rdb, redistest.Always, func(cmd redis.Cmder) bool {
		if redistest.Containing("report")(cmd) {
			time.Sleep(5 * time.Millisecond) // a round trip, in which others come
		}
		return false
	})
	start(t, c, worker.Config{Concurrency: jobs}, kind, func(ctx context.Context, job *taskJob) error {
		return iteration.Do(ctx, job, "only", func(context.Context) error { return nil })
	})
	for _, id := range slices.Delete(slices.Clone(ids), jobs/2, jobs/2+1) {
		reach(t, c, id, worker.Completed)
	}
	mend()
	reach(t, c, ids[jobs/2], worker.Completed)
}
