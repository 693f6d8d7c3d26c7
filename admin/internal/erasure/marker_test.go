package erasure_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

// A scene is a site in which two tenants have done everything.
type scene struct {
	*site
	stop    func()   // its worker
	roots   []string // the leaver's jobs that have no parent
	nightly string
	stayers []string // where the stayer's marker is
	rows    map[string]int
}

func eachScene(t *testing.T, dialects [2]sqldb.Dialect, test func(*scene)) {
	t.Parallel() // most of the time goes in waiting for servers to start
	for i, name := range []string{"one server", "cluster"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{site: newSite(t, i == 1, dialects[i]), rows: map[string]int{}}
			w := s.newWorker()
			s.handleAll(w)
			w.Add(s.db)
			s.stop = s.start(w)
			s.plant(stayer)
			s.plantGone(stayer)
			for _, table := range tables {
				s.rows[table] = s.count(table)
			}
			s.roots, s.nightly = s.plant(leaver), s.plantNightly()
			s.awaitMarkerIn(leaver, planted...)
			s.awaitMarkerIn(stayer, planted...)
			if i == 1 {
				s.awaitMarkerIn(leaver, ":outbox:")
			}
			s.stayers = s.placesOfStayer()
			test(s)
		})
	}
}

// placesOfStayer leaves out the names of rate keys, which every erasure takes from all that are idle.
func (s *scene) placesOfStayer() []string {
	return slices.DeleteFunc(s.search(stayer), func(place string) bool {
		return strings.Contains(place, "\tgone ") || strings.HasSuffix(place, ":expiries") || strings.Contains(place, ":outbox:")
	})
}

func (s *scene) expectStayerWhole() {
	s.Helper()
	left := s.placesOfStayer()
	for _, place := range s.stayers {
		if !slices.Contains(left, place) {
			s.Errorf("the other tenant's data has gone from %s", place)
		}
	}
	for _, table := range tables[:3] {
		if got := s.count(table); got != s.rows[table] || got == 0 {
			s.Errorf("%s has %d rows, want the other tenant's %d", table, got, s.rows[table])
		}
	}
	var states []string
	for _, child := range must.Get(progress.Children(s.Context(), s.client, s.nightly, "children", 0, 10)) {
		states = append(states, string(child.State))
	}
	slices.Sort(states)
	if want := []string{"cancelled", "cancelled", "completed", "dead"}; !slices.Equal(states, want) {
		s.Errorf("the job of no tenant lists its children as %v, want %v", states, want)
	}
}

func TestErasingATenantNeedsNoWorkerAndLeavesNoTrace(t *testing.T) {
	eachScene(t, [2]sqldb.Dialect{sqldb.SQLite, sqldb.Postgres}, func(s *scene) {
		s.plantGone(leaver)
		s.plantTasks(leaver, stayer)
		must.OK(s, s.client.PauseTenant(s.Context(), leaver))
		s.stop()
		s.plantPending(leaver)
		s.plantPending(stayer)
		s.awaitMarkerIn(leaver, "baton_outbox", "tenants:paused", "recurring:definitions")
		s.stayers = s.placesOfStayer()

		erased := must.Get(s.admin.Erase(s.Context(), s.everywhere(admin.Erasure{Tenant: leaver})))
		must.OK(s, s.expectNowhere(leaver))
		s.expectStayerWhole()
		if erased.Jobs <= len(s.roots) || erased.Tasks != 1 || erased.Pending != 1 || erased.Loops != 1 ||
			len(erased.Exports) != 1 || !strings.HasPrefix(erased.Exports[0], leaver+".txt in ") || len(erased.Unreached) != 2 {
			s.Errorf("it reports %+v", erased)
		}
	})
}

func TestErasingATagBesideWorkersLeavesNoTrace(t *testing.T) {
	eachScene(t, [2]sqldb.Dialect{sqldb.MySQL, sqldb.SQLite}, func(s *scene) {
		s.plantGone(leaver)
		s.plantPending(leaver)
		must.Get(s.admin.Erase(s.Context(), s.everywhere(admin.Erasure{Tag: tagOf(leaver)})))
		must.OK(s, s.expectNowhere(leaver))
		s.expectStayerWhole()
		s.stop() // it sends the failures that it still has
		must.OK(s, s.expectNowhere(leaver))
	})
}

func TestDeletingEachJobLeavesNoTraceOfItOrItsDescendants(t *testing.T) {
	eachScene(t, [2]sqldb.Dialect{sqldb.Postgres, sqldb.SQLite}, func(s *scene) {
		for _, id := range s.roots {
			must.OK(s, s.client.Delete(s.Context(), id))
		}
		for _, state := range []worker.State{worker.Completed, worker.Dead} { // the nightly job's children, in bulk
			must.Get(s.admin.ActOnAll(s.Context(), admin.Delete, admin.Filter{State: state, Search: "nightly " + leaver}))
		}
		s.eventually(func() error { return s.expectNowhere(leaver) })
		s.expectStayerWhole()
	})
}
