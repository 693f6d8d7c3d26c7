package recurring

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestATimeGetsOneJobThoughItsScriptFailsHalfway(t *testing.T) {
	for when, name := range map[string]string{"before the record": "jobs", "after it": "index:ready\tdefault\tplain"} {
		t.Run(when, func(t *testing.T) {
			f := newFleet(t, redistest.Real(t).Client(t), 1)
			task := hourly("a")
			task.Missed = RunAll
			r := f.process("app", task)
			f.Advance(time.Hour)

			key := f.store.Partitions[0].Key(name)
			must.OK(t, f.rdb.Set(t.Context(), key, "overwritten", 0).Err())
			if _, err := r.round(t.Context()); err == nil {
				t.Fatal("the script did not fail")
			}
			must.OK(t, f.rdb.Del(t.Context(), key).Err())
			f.pass(time.Minute, r) // the scheduler that failed had borrowed the task
			f.expect(1)
		})
	}
}
