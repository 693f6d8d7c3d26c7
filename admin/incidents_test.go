package admin_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func (f fleet) causes() (causes []string) {
	for _, i := range must.Get(f.Incidents(f.t.Context())) {
		causes = append(causes, fmt.Sprintf("%s ×%d %s", i.Kind, i.Count, i.Cause))
	}
	return slices.Sorted(slices.Values(causes))
}

func TestFailuresAreGroupedByKindAndCause(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		kind := worker.Define[task]("sync", worker.MaxAttempts(1), worker.Secret("text"))
		kind.Handle(f.Worker, func(ctx context.Context, job *worker.Job[task]) error {
			n := job.Args.N
			_, err := iteration.Each(ctx, job, "rows", iteration.Range(int64(n), 99), func(context.Context, int64) error {
				if n < 7 {
					return fmt.Errorf("user%d@example.com can't use %q at 10.0.0.%d: status 503\nstack %d", n, strings.Repeat("x", n), n, n)
				}
				return fmt.Errorf("token %s: status 401", job.Args.Text)
			})
			return err
		})
		f.add(kind, 7)
		must.Get(kind.Enqueue(t.Context(), f.client, task{N: 7, Text: "opensesame"}))
		f.Crash(testutil.AtStep("rows"))
		f.Drain()
		want := []string{`sync ×1 its worker died`, `sync ×1 loop "rows": token [secret]: status 401`, `sync ×7 loop "rows": … can't use … at …: status 503`}
		if got := f.causes(); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestIncidentKeepsItsAssigneeAndReopens(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		ctx, kind := t.Context(), worker.Define[task]("sync", worker.MaxAttempts(1))
		f.handle(kind, errors.New("boom"))
		f.add(kind, 6)
		f.Drain()
		id := must.Get(f.Incidents(ctx, admin.Open))[0].ID
		must.Do(f.AssignIncident(ctx, id, " on call "))
		must.Do(f.SetIncidentStatus(ctx, id, admin.Closed))
		if open := must.Get(f.Incidents(ctx, admin.Open, admin.InProgress)); len(open) > 0 {
			t.Fatalf("still open: %+v", open)
		}

		f.Advance(time.Hour)
		latest := f.add(kind, 1)[0]
		f.Drain()
		i := must.Get(f.Incidents(ctx, admin.Open))[0]
		if i.ID != id || i.Count != 7 || i.Reopened != 1 || i.Assignee != "on call" || len(i.Samples) != 5 || i.Samples[0] != latest || i.Last.Sub(i.First) < time.Hour {
			t.Fatalf("incident %+v", i)
		}
		if !errors.Is(f.AssignIncident(ctx, "nope", "x"), admin.ErrNoIncident) || !errors.Is(f.SetIncidentStatus(ctx, id, "done"), admin.ErrInvalid) {
			t.Fatal("a bad edit was accepted")
		}

		other := worker.Define[task]("other", worker.MaxAttempts(1))
		f.handle(other, errors.New("bang"))
		f.Advance(32 * 24 * time.Hour)
		f.add(other, 1)
		f.Drain()
		if !slices.Equal(f.causes(), []string{"other ×1 bang"}) {
			t.Fatalf("after a month: %q", f.causes())
		}
	})
}
