package topology

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

const braced = "}{a}{"

// useBracesEverywhere runs a family of jobs whose every name has braces, and reads it all back through new clients.
// Pause is called while the job is waiting, and has the most keys.
func useBracesEverywhere(t *testing.T, rdb redis.UniversalClient, pause func()) {
	ctx := t.Context()
	fresh := func() *worker.Client { return must.Get(worker.NewClient(rdb, worker.Partitions(3))) }
	c := fresh()
	child := worker.Define[task]("child"+braced, worker.Queue(braced), worker.Keep(time.Hour))
	parent := worker.Define[task]("parent"+braced, worker.Queue(braced), worker.Tenant("key"),
		worker.LimitPer(1, "key"), worker.LimitGroup(braced), worker.RatePer(100, time.Hour, "key"), worker.Unique(worker.UntilEnded))
	w := newWorker(c, worker.Config{Queues: map[string]int{braced: 1}})
	child.Handle(w, succeed)
	waiting := make(chan struct{})
	announce := sync.OnceFunc(func() { close(waiting) })
	parent.Handle(w, func(ctx context.Context, job *taskJob) error {
		seen := progress.IDs[string](job, braced)
		_, err := iteration.Each(ctx, job, "rows"+braced, iteration.Slice([]string{"a", "b"}), func(ctx context.Context, row string) error {
			if row == "a" {
				return iteration.Reject(errors.New("no"))
			}
			seen.Add(ctx, row)
			return nil
		})
		if err != nil {
			return err
		}
		joined, err := iteration.FanOut(ctx, job, "children"+braced, iteration.Range(1, 6), func(context.Context, int64) (worker.Child, error) {
			return child.Child(task{}), nil
		})
		if err != nil {
			return err
		}
		if missing := must.Get(seen.Missing(ctx, []string{"b"})); joined.Completed != 6 || len(missing) > 0 {
			t.Errorf("%+v, and %v is missing", joined, missing)
		}
		announce()
		_, err = iteration.Await[int](ctx, job, braced, time.Hour)
		return err
	})
	id := must.Get(parent.Enqueue(ctx, c, task{Key: braced}, worker.Tags(braced), worker.IdempotencyKey(braced, time.Hour)))
	later := must.Get(parent.Enqueue(ctx, c, task{N: 1, Key: braced}))
	pause()
	launch(t, w)
	<-waiting

	limits, _, err := admin.New(fresh()).Limits(ctx, 0, 10)
	if err != nil || !slices.ContainsFunc(limits, func(l admin.Limit) bool { return l.Waiting == 1 }) {
		t.Errorf("the limits are %+v, %v", limits, err)
	}
	if page := must.Get(admin.New(fresh()).Jobs(ctx, admin.Filter{Tag: braced}, "", 100)); len(page.Jobs) != 7 {
		t.Errorf("the tag has %d jobs", len(page.Jobs))
	}
	if tenant := must.Get(admin.New(fresh()).Jobs(ctx, admin.Filter{Tenant: braced, State: worker.Blocked}, "", 100)); len(tenant.Jobs) != 1 {
		t.Errorf("the tenant has %d blocked jobs", len(tenant.Jobs))
	}
	rowErrors := must.Get(progress.Errors(ctx, fresh(), id, "rows"+braced, 0, 10))
	children := must.Get(progress.Children(ctx, fresh(), id, "children"+braced, 0, 10))
	if len(rowErrors) != 1 || len(children) != 6 {
		t.Errorf("found %d row errors and %d children", len(rowErrors), len(children))
	}
	pause()
	must.OK(t, c.Cancel(ctx, later))
	must.OK(t, c.Signal(ctx, id, braced, 1))
	complete(t, c, id)

	must.Get(admin.New(fresh()).Erase(ctx, admin.Erasure{Tenant: braced}))
	for _, key := range must.Get(rdb.Keys(ctx, "*:starts:rate*").Result()) {
		t.Errorf("the erasure has left %q", key)
	}
}

func keysWithTwoClosingBraces(t *testing.T, rdb redis.UniversalClient) []string {
	return slices.DeleteFunc(must.Get(rdb.Keys(t.Context(), "*").Result()), func(key string) bool { return strings.Count(key, "}") == 1 })
}

// The user's rights are the manual's, so this also shows that those are enough.
func TestNoNameMovesAKeyToAnotherSlot(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	rdb, operator := redis.NewClient(must.Get(redis.ParseURL(user(t, s, "+keys")))), s.Client(t)
	t.Cleanup(func() { _ = rdb.Close() })
	useBracesEverywhere(t, rdb, func() {
		if moved := keysWithTwoClosingBraces(t, rdb); len(moved) > 0 {
			t.Errorf("%q hash otherwise to the last brace than to the first", moved)
		}
	})
	for _, denial := range must.Get(operator.ACLLog(t.Context(), 100).Result()) {
		if !strings.HasPrefix(denial.Object, "client") { // go-redis introduces itself if it may
			t.Errorf("the user was denied %s %s", denial.Reason, denial.Object)
		}
	}
}

func TestAKeyspaceOfTheFirstReleaseKeepsTheKeysThatItsWorkersUse(t *testing.T) {
	t.Parallel()
	rdb := redistest.Real(t).Client(t)
	must.OK(t, rdb.HSet(t.Context(), "{baton:0}:meta", "format", 1, "partitions", 3).Err())
	useBracesEverywhere(t, rdb, func() {
		if escaped := must.Get(rdb.Keys(t.Context(), "*\x1d*").Result()); len(escaped) > 0 || len(keysWithTwoClosingBraces(t, rdb)) == 0 {
			t.Errorf("names are not spelled as they are: %q", escaped)
		}
	})
}

func TestAPrefixWithABraceIsRefused(t *testing.T) {
	if _, err := worker.NewClient(redistest.Mini(t), worker.Prefix("a}")); err == nil || !strings.Contains(err.Error(), "brace") {
		t.Error(err)
	}
}
