package iteration_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type contact struct {
	ID    int
	Email string
}

// repeats returns the report that a list must get, if both of its fields are to be distinct.
func repeats(contacts []contact) (report []string) {
	ids, emails := map[int]int{}, map[string]int{}
	for i, c := range contacts {
		switch row := i + 1; {
		case ids[c.ID] > 0:
			report = append(report, fmt.Sprintf("%d id %d: row %d has this value too", row, c.ID, ids[c.ID]))
		case emails[c.Email] > 0 && c.Email != "":
			ids[c.ID] = row
			report = append(report, fmt.Sprintf("%d email %s: row %d has this value too", row, c.Email, emails[c.Email]))
		default:
			ids[c.ID], emails[c.Email] = row, row
		}
	}
	return report
}

func distinctJob(env *testutil.Env, contacts []contact, options ...iteration.Option) func() (string, error) {
	return handle(env, func(ctx context.Context, job *bareJob) error {
		byID := iteration.Distinct(iteration.Slice(contacts), "id", func(c contact) int { return c.ID })
		byBoth := iteration.Distinct(byID, "email", func(c contact) string { return c.Email })
		_, err := iteration.Each(ctx, job, "rows", byBoth, func(context.Context, contact) error { return nil }, options...)
		return err
	})
}

func expectRepeats(t *testing.T, env *testutil.Env, id string, contacts []contact) {
	t.Helper()
	var got []string
	for _, e := range env.RowErrors(id, "rows") {
		got = append(got, fmt.Sprintf("%d %s %s: %s", e.Row, e.Column, e.Value, e.Message))
	}
	want := repeats(contacts)
	env.Expect(id, worker.Completed, int64(len(contacts)-len(want)), int64(len(want)))
	if !slices.Equal(got, want) {
		t.Errorf("reported %q, want %q", got, want)
	}
}

func TestDistinctIsExactWhereverItCrashes(t *testing.T) {
	contacts := []contact{{1, "a"}, {2, ""}, {1, "b"}, {3, "a"}, {4, ""}, {5, "b"}, {3, "c"}}
	env := testutil.New(t)
	env.EveryCrash(func() {}, distinctJob(env, contacts), func(id string) { expectRepeats(t, env, id, contacts) })
}

func TestDistinctFindsRepeatsFarApartInAParallelLoop(t *testing.T) {
	random, contacts := rand.New(rand.NewPCG(1, 2)), make([]contact, 5000)
	for i := range contacts {
		contacts[i] = contact{random.IntN(40_000), fmt.Sprint(random.IntN(40_000))}
	}
	onEach(t, func(t *testing.T, env *testutil.Env) {
		id, err := distinctJob(env, contacts, iteration.Parallel(4))()
		if err != nil {
			t.Fatal(err)
		}
		env.Interrupt(testutil.AfterUnit(1500))
		env.Crash(testutil.AfterUnit(2500))
		env.Drain()
		expectRepeats(t, env, id, contacts)
	})
}
