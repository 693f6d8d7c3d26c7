package web_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// whileRunning calls look from inside the first unit of a job of the tenant acme.
func (s *site) whileRunning(look func(id string)) (id string) {
	looked := false
	owned.Handle(s.Worker, func(ctx context.Context, job *worker.Job[note]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 1000), func(context.Context, int64) error {
			if !looked {
				looked = true
				look(job.ID)
			}
			return nil
		}, iteration.CommitEveryUnit())
		return err
	})
	id = s.addFor("acme", 1)[0]
	s.Drain()
	return id
}

func TestAJobThatIsStillRunningIsOnlyAskedToPause(t *testing.T) {
	s := newSite(t)
	id := s.whileRunning(func(id string) {
		s.submit("job?id="+id, "action=pause").shows("Asked to pause. A running job goes on").lacks("Paused.")
		s.submit("job?id="+id, "action=resume").shows("Resumed.")
		const list = "jobs?state=running"
		s.submit(list, s.post(list, "action=pause").yes()).shows("Asked to pause: 1 job.")
	})
	s.get("job?id=" + id).shows("Stopped for its pause").lacks("Interrupted")
	s.submit("job?id="+s.add(note{}), "action=pause").shows("Paused.")
}

func TestAJobThatIsBeingCancelledCanOnlyBeDeleted(t *testing.T) {
	s := newSite(t)
	s.whileRunning(func(id string) {
		page := "job?id=" + id
		s.submit(page, s.post(page, "action=cancel").yes()).shows("Asked to cancel.", `id="delete"`).lacks(`id="pause"`, `id="cancel"`)
		s.post("jobs?state=running", "action=pause").is(http.StatusConflict)
	})
}

func TestATimelineTellsATenantsHoldFromAPause(t *testing.T) {
	s := newSite(t)
	id := s.whileRunning(func(string) { must.Do(s.admin.PauseTenant(t.Context(), "acme")) })
	s.get("job?id=" + id).shows("Held by its tenant&#39;s pause").lacks("Interrupted")
}

func TestARunningJobNamesItsWorkerAsOtherPagesDo(t *testing.T) {
	s := newSite(t)
	s.whileRunning(func(id string) {
		w := must.Get(s.admin.Workers(t.Context()))[0]
		s.get("job?id=" + id).shows(`href="workers#worker-` + w.ID + `">` + w.Name + "</a>")
		s.get("jobs?worker=" + w.ID).shows(id)
		s.get("jobs?worker=another").shows("No job matches")
	})
}

func TestAnErrorThatAJobHasGotPastIsNotRed(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{Text: "no such table"})
	s.get("job?id=" + id).shows("Last error").lacks("Earlier error")
	s.submit("job?id="+id, "action=retry").shows("Earlier error", "no such table").lacks("Last error")
	s.get("jobs").shows("earlier: ")
}

func TestEveryLinkToAJobThatWasNotKeptSaysWhatBecameOfIt(t *testing.T) {
	s := newSite(t)
	problem := errors.New("down")
	ping := worker.Define[int]("ping", worker.MaxAttempts(1))
	ping.Handle(s.Worker, func(context.Context, *worker.Job[int]) error { return problem })
	id := must.Get(ping.Enqueue(t.Context(), s.Client, 1))
	s.Drain()
	incident := "incident?id=" + must.Get(s.admin.Incidents(t.Context()))[0].ID
	problem = nil
	retried := s.post("job?id="+id, "action=retry").header.Get("Location")
	s.Drain()
	s.get(retried).shows("Retried.", "It completed")
	s.get(incident).shows("job?id="+id, "Completed")

	for range 3 {
		s.Advance(10 * time.Minute)
		s.Drain()
	}
	s.get("job?id="+id).is(http.StatusGone, "no longer kept", "It was enqueued", "data-live").lacks("Not found")
	s.get(incident).shows("1 job no longer kept").lacks("job?id=")
	s.get("job?id=nonsense").is(http.StatusNotFound, "is not the ID of a job")
}

func TestAParentLeadsToItsChildrenAndTheirRowErrors(t *testing.T) {
	s := newSite(t)
	parent, quiet := worker.Define[int]("parent"), worker.Define[int]("quiet")
	quiet.Handle(s.Worker, func(context.Context, *worker.Job[int]) error { return nil })
	parent.Handle(s.Worker, func(ctx context.Context, job *worker.Job[int]) error {
		children := []worker.Child{broken.Child(note{Text: "too small"}), quiet.Child(1)}
		_, err := iteration.FanOut(ctx, job, "parts", iteration.Range(0, 1), func(_ context.Context, n int64) (worker.Child, error) { return children[n], nil })
		return err
	})
	id := must.Get(parent.Enqueue(t.Context(), s.Client, 1))
	s.Drain()
	page := s.get("job?id="+id).shows("Its children rejected 1 row.", `<span class="name">Item 2</span>`)
	s.follow(page, `href="([^"]*)#row-errors">1 rejected`).shows("too small")
	s.follow(page, `id="report" class="button" href="([^"]*)"`).shows("too small,parts/1/rows")
	s.follow(page, `href="([^"]*)">List those`).shows("1 job found")
}

func TestRowErrorsArePagedInPlace(t *testing.T) {
	s := newSite(t)
	fussy := worker.Define[int]("fussy")
	fussy.Handle(s.Worker, func(ctx context.Context, job *worker.Job[int]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 30), func(context.Context, int64) error {
			return iteration.Reject(progress.RowError{Value: strings.Repeat("x", 900), Message: "no"})
		})
		return err
	})
	id := must.Get(fussy.Enqueue(t.Context(), s.Client, 1))
	s.Drain()
	s.follow(s.get("job?id="+id), `href="([^"]*)#row-errors" rel="next"`).shows("16–30 of 30", `#row-errors" rel="prev"`)
}
