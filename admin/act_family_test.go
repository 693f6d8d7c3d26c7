package admin_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// A family is a root, two branches, and two leaves of each that no worker handles. The root and the leaves
// have the text "outer", so a search for that passes over the branches.
type family struct {
	fleet
	root             string
	branches, leaves []string
	joins            int // how often a parent has gone on after its children
}

var acme = admin.Filter{Tag: "acme"}

func eachFamily(t *testing.T, test func(*testing.T, *family)) {
	each(t, func(t *testing.T, f fleet) { test(t, newFamily(f)) })
}

func newFamily(fleet fleet) *family {
	f := &family{fleet: fleet}
	root, branch := worker.Define[task]("root"), worker.Define[task]("branch")
	fanOut := func(child *worker.Kind[task], text string) func(context.Context, *worker.Job[task]) error {
		return func(ctx context.Context, job *worker.Job[task]) error {
			_, err := iteration.FanOut(ctx, job, "children", iteration.Range(1, 2), func(context.Context, int64) (worker.Child, error) {
				return child.Child(task{Text: text}), nil
			})
			if err == nil {
				f.joins++
			}
			return err
		}
	}
	root.Handle(f.Worker, fanOut(branch, "inner"))
	branch.Handle(f.Worker, fanOut(report, "outer"))
	f.root = must.Get(root.Enqueue(f.t.Context(), f.client, task{Text: "outer"}, worker.Tags("acme")))
	f.Drain()
	f.branches, f.leaves = f.list(admin.Filter{Kind: "branch"}, 10), f.list(admin.Filter{Kind: "report"}, 10)
	return f
}

func (f *family) all() []string { return slices.Concat([]string{f.root}, f.branches, f.leaves) }

// acts applies an action to a filter, and lets its cascades run.
func (f *family) acts(action admin.Action, filter admin.Filter, jobs, descendants int) {
	f.t.Helper()
	s := must.Get(f.Select(f.t.Context(), action, filter))
	if s.Jobs != jobs || s.Descendants != descendants {
		f.t.Errorf("%s on %+v selects %d jobs and %d descendants, want %d and %d", action, filter, s.Jobs, s.Descendants, jobs, descendants)
	}
	f.confirms(action, s, admin.Outcome{Applied: jobs})
	f.Drain()
}

func TestPausingAFamilyPausesItsTopSoThatOneResumeUndoesIt(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		for filter, descendants := range map[admin.Filter]int{acme: 6, {}: 6, {Search: "outer"}: 4} {
			f.acts(admin.Pause, filter, 1, descendants)
			f.expect(worker.Paused, f.all()...)
			must.Do(f.Act(t.Context(), admin.Resume, f.root))
			f.Drain()
			f.expect(worker.Ready, f.leaves...)
		}
	})
}

func TestPausingAFamilyReachesChildrenThatTheirParentDoesNot(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		must.Do(f.Act(t.Context(), admin.Cancel, f.leaves[0]))
		f.Drain()
		must.Do(f.Act(t.Context(), admin.Restart, f.leaves[0])) // its parent has counted it, and no longer awaits it
		f.acts(admin.Pause, acme, 2, 5)
		f.expect(worker.Paused, f.all()...)
	})
}

func TestPausingAFamilyPassesThroughAChildThatIsPaused(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		must.Do(f.Act(t.Context(), admin.Pause, f.branches[0]))
		f.Drain()
		must.Get(f.ActOnAll(t.Context(), admin.Resume, admin.Filter{Kind: "report"}))
		f.acts(admin.Pause, acme, 1, 5)
		f.expect(worker.Paused, f.all()...)
	})
}

func TestResumingAFamilyReleasesAChildThatWasPausedOnItsOwn(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		must.Do(f.Act(t.Context(), admin.Pause, f.leaves[0]))
		f.acts(admin.Pause, acme, 1, 5)
		f.acts(admin.Resume, acme, 7, 0)
		f.expect(worker.Ready, f.leaves...)
		f.expect(worker.Waiting, f.root)
	})
}

func TestRestartingAFamilyRestartsOnlyItsTop(t *testing.T) {
	for filter, descendants := range map[admin.Filter]int{acme: 6, {Search: "outer"}: 4} {
		eachFamily(t, func(t *testing.T, f *family) {
			f.acts(admin.Cancel, acme, 7, 0)
			f.acts(admin.Restart, filter, 1, descendants)
			f.expect(worker.Cancelled, f.all()[1:]...)
			if fresh := f.list(admin.Filter{State: worker.Ready}, 100); len(fresh) != len(f.leaves) {
				t.Errorf("%d leaves are ready, want %d", len(fresh), len(f.leaves))
			}
		})
	}
}

func TestRestartingAFamilySeesPastAParentThatIsGone(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		f.acts(admin.Cancel, acme, 7, 0)
		for _, id := range f.list(admin.Filter{Kind: "branch", State: worker.Cancelled}, 100) { // as if they had expired first
			p := must.Get(bridge.Store(f.client).PartitionOf(id))
			must.OK(t, p.Redis.HDel(t.Context(), p.Key("jobs"), id).Err())
		}
		f.acts(admin.Restart, acme, 1, 4)
		f.expect(worker.Cancelled, f.leaves...)
	})
}

func TestAChildThatItsParentsCascadeReachedFirstIsNotRefused(t *testing.T) {
	for action, first := range map[admin.Action]admin.Action{admin.Resume: admin.Resume, admin.Cancel: admin.Cancel, admin.Delete: admin.Cancel} {
		eachFamily(t, func(t *testing.T, f *family) {
			f.acts(admin.Pause, acme, 1, 6)
			s := must.Get(f.Select(t.Context(), action, acme))
			for _, id := range f.branches {
				must.Do(f.Act(t.Context(), first, id)) // as the cascade would
			}
			f.Drain()
			f.confirms(action, s, admin.Outcome{Applied: 7})
			f.Drain()
			switch action {
			case admin.Resume:
				f.expect(worker.Ready, f.leaves...)
			case admin.Cancel:
				f.expect(worker.Cancelled, f.all()...)
			default:
				if left := f.list(admin.Filter{}, 10); len(left) > 0 {
					t.Errorf("%v are left", left)
				}
			}
		})
	}
}

// A parent whose children were cancelled first would go on to its next step.
func TestCancellingAFamilyBeginsAtItsTop(t *testing.T) {
	rdb := redistest.Mini(t)
	cut := redistest.LoseReply(rdb, 0, redistest.Containing(`[{"id":`))
	f := newFamily(newFleet(t, rdb, worker.Partitions(3)))
	s := must.Get(f.Select(t.Context(), admin.Cancel, acme))
	cut.Arm(1)
	if _, err := f.Confirm(t.Context(), admin.Cancel, s.ID); !errors.Is(err, redistest.ErrInjected) {
		t.Fatal(err)
	}
	f.expect(worker.Cancelled, f.root)
	f.expect(worker.Ready, f.leaves...)
	f.Drain()
	f.confirms(admin.Cancel, s, admin.Outcome{Applied: 7})
	f.expect(worker.Cancelled, f.all()...)
	if f.joins > 0 {
		t.Errorf("%d parents went on", f.joins)
	}
}

func TestDeletingAFamilyInBulkCountsTheJobsThatWentWithTheirParents(t *testing.T) {
	eachFamily(t, func(t *testing.T, f *family) {
		selection := must.Get(f.Select(t.Context(), admin.Delete, acme))
		must.OK(t, f.Act(t.Context(), admin.Delete, f.root))
		f.Drain()
		outcome := must.Get(f.Confirm(t.Context(), admin.Delete, selection.ID))
		if left := f.list(acme, 100); len(left) > 0 || outcome != (admin.Outcome{Applied: 6, Refused: 1}) {
			t.Errorf("the outcome is %+v, and %v are left", outcome, left)
		}
	})
}
