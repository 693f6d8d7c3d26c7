package web_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

func TestEveryPageOfAnEmptyFleetSaysWhatWouldFillIt(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		s := siteOn(t, rdb)
		for _, page := range append(lists, "?last=24h", "queues?last=30d") {
			s.get(page).shows(`class="empty"`).lacks("NaN", "ZgotmplZ")
		}
	})
}

func TestAJobShowsItsProgressErrorsAndWhoActed(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{Text: "no such table"})
	s.get("job?id="+id).shows("no such table", "50%", "Row errors", "Died", "Checkpoint", "Skip and retry")
	s.submit("job?id="+id, "action=retry").shows("Retried.", "ada (dashboard)")
	s.expect(id, worker.Ready)
	s.post("job?id="+id, "action=retry").is(http.StatusConflict, "ready")
}

func TestAJobThatWasNotKeptShowsAsCompleted(t *testing.T) {
	s := newSite(t)
	ping := worker.Define[int]("ping")
	ping.Handle(s.Worker, func(context.Context, *worker.Job[int]) error { return nil })
	id := must.Get(ping.Enqueue(t.Context(), s.Client, 1))
	s.Drain()
	s.get("job?id="+id).shows("Completed", "was not kept").lacks(`name="action"`, "Arguments")
	s.get("jobs?q="+id).shows("Completed", ">Job</a>")
}

func TestDestructiveActionsAskFirst(t *testing.T) {
	for _, action := range []string{"skip", "restart", "cancel", "delete"} {
		s := newSite(t)
		id := s.dead(note{})
		yes := s.post("job?id="+id, "action="+action).shows("this job?").yes()
		s.expect(id, worker.Dead)
		for range 2 {
			s.submit("job?id="+id, yes).shows(`id="notice"`)
		}
		s.get("jobs?state=dead").shows("No dead jobs")
	}
}

func TestActingOnAListAsksAndKeepsToItsFilter(t *testing.T) {
	s := newSite(t)
	chosen, other := s.dead(note{Text: "timeout"}), s.dead(note{Text: "refused"})
	s.post("jobs", "action=delete&confirmed=yes").is(http.StatusBadRequest, "Choose a state")
	s.post("jobs?state=dead&q=%zz", "action=delete").is(http.StatusBadRequest)
	s.post("jobs?state=dead", "action=retry").shows("Retry 2 dead jobs?")
	s.expect(chosen, worker.Dead)
	yes := s.post("jobs?state=dead&q=timeout", "action=retry").shows("Retry 1 dead job?").yes()
	s.submit("jobs?state=dead&q=timeout", yes).shows("Retried: 1 job.")
	s.expect(chosen, worker.Ready)
	s.expect(other, worker.Dead)
}

func TestAnAnswerAppliesToTheJobsOfItsQuestionOnce(t *testing.T) {
	s := newSite(t)
	s.dead(note{})
	s.dead(note{})
	yes := s.post("jobs?state=dead", "action=delete").shows("Delete 2 dead jobs?").yes()
	later := s.dead(note{})
	for range 2 {
		s.submit("jobs?state=dead", yes).shows("Deleted: 2 jobs.")
	}
	s.post("jobs?state=dead", "action=delete&confirmed=yes").is(http.StatusConflict, "expired")
	s.post("jobs?state=dead&q=nothing", "action=delete").is(http.StatusConflict, "no job")
	s.expect(later, worker.Dead)
}

func TestAnAnswerAboutAJobThatHasRunSinceChangesNothing(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{})
	yes := s.post("job?id="+id, "action=delete").yes()
	s.submit("job?id="+id, "action=retry")
	s.post("job?id="+id, "action=skip").is(http.StatusConflict, "ready")
	s.Drain()
	s.post("job?id="+id, yes).is(http.StatusConflict, "has changed")
	s.expect(id, worker.Dead)
}

func TestAnActionIsFinishedThoughItsRequestIsDropped(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{})
	dropped, drop := context.WithCancel(t.Context())
	drop()
	s.send(posting("/jobs?state=dead", s.post("jobs?state=dead", "action=retry").yes()).WithContext(dropped))
	s.expect(id, worker.Ready)
}

func TestPagingReachesEveryJobOnce(t *testing.T) {
	s := newSite(t)
	ids := must.Get(broken.EnqueueMany(t.Context(), s.Client, make([]note, 120)))
	var all string
	for next := []string{"", "jobs?state=ready"}; next != nil; {
		body := s.get(html.UnescapeString(next[1])).shows().body
		all, next = all+body, regexp.MustCompile(`href="([^"]*)" rel="next"`).FindStringSubmatch(body)
	}
	for _, id := range ids {
		if n := strings.Count(all, "job?id="+id); n != 1 {
			t.Fatalf("%s is listed %d times", id, n)
		}
	}
}

func TestTheReportOpensInExcel(t *testing.T) {
	s := newSite(t)
	got := s.get("report.csv?id=" + s.dead(note{Text: "=café"})).shows("'=café")
	if !strings.HasPrefix(got.body, "\ufeffrow,column,") || !strings.HasPrefix(got.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("got %q with %v", got.body, got.header)
	}
	s.get("report.csv?id=gone").is(http.StatusNotFound)
}

func TestQueuesAndTasksPauseAndResume(t *testing.T) {
	s := newSite(t)
	s.add(note{})
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "default", Kind: "broken", Args: note{}, Schedule: "@daily"}))
	for _, page := range []string{"queues", "recurring"} {
		s.submit(page, "action=pause&name=default").shows("badge paused")
		s.submit(page, "action=resume&name=default").shows().lacks("badge paused")
		s.post(page, "action=delete&name=default").is(http.StatusBadRequest)
	}
	s.post("recurring", "action=pause&name=other").is(http.StatusNotFound, "other")
}

func TestAnIncidentTakesAStatusAndAnAssignee(t *testing.T) {
	s := newSite(t)
	s.dead(note{Text: "disk full"})
	page := "incident?id=" + must.Get(s.admin.Incidents(t.Context()))[0].ID
	s.submit(page, "action=save&assignee=grace").shows(`id="assigned">grace`)
	s.get("incidents").shows("disk full", "grace")
	s.submit(page, "action=save&status=closed").shows(`id="assigned">grace`, "Mark open")
	s.get("incidents").lacks("disk full")
	s.get("incidents?status=closed").shows("disk full")
	s.post(page, "action=save&status=lost").is(http.StatusBadRequest, "in-progress")
	long := strings.Repeat("é", 101)
	s.post(page, "action=save&assignee="+long).is(http.StatusBadRequest, "disk full", "the limit is 200", `value="`+long)
}

func TestAFailingKindLeadsToItsOwnIncidents(t *testing.T) {
	s := newSite(t)
	other := worker.Define[int]("other")
	other.Handle(s.Worker, func(context.Context, *worker.Job[int]) error { return errors.New("unrelated") })
	must.Get(other.Enqueue(t.Context(), s.Client, 1))
	id := s.dead(note{Text: "disk full"})
	for _, page := range []string{"queue?name=default&kind=broken", "job?id=" + id} {
		s.follow(s.get(page), `href="(incidents\?[^"]*)"`).shows("disk full", "Open <span>1</span>").lacks("unrelated")
	}
}

func TestATaskShowsItsTimesOnItsOwnClock(t *testing.T) {
	s := newSite(t)
	s.Drain()
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "k", Kind: "broken", Args: note{}, Schedule: "30 9 * * *", TimeZone: "Asia/Tokyo"}))
	s.get("recurring").shows("09:30 JST")
}

func TestScalingExplainsEachDecision(t *testing.T) {
	s := newSite(t)
	must.Get(broken.EnqueueMany(t.Context(), s.Client, make([]note, 100)))
	controller := must.Get(autoscale.New(s.Client, nil, autoscale.Config{Pool: "main", Slots: 1, Within: time.Minute, Logger: silent}))
	decision := must.Get(controller.Once(t.Context()))
	s.get("scaling").shows("main: ", html.EscapeString(decision.Reason), `class="line" d="M`)
}
