package web_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

type backfill struct {
	Company string        `json:"company"`
	After   int64         `json:"after"`
	Pause   time.Duration `json:"pause,omitzero"`
	Token   string        `json:"token,omitzero"`
}

func (b backfill) Validate() error {
	if b.After < 0 {
		return errors.New("after must not be negative")
	}
	return nil
}

const backfillForm = "start?kind=backfill"

// withBackfill publishes that kind, and returns the arguments of its jobs that have run.
func (s *site) withBackfill(options ...worker.KindOption) *[]backfill {
	ran := new([]backfill)
	options = append(options, worker.Secret("token"), worker.Tenant("company"))
	worker.Define[backfill]("backfill", options...).Handle(s.Worker, func(_ context.Context, job *worker.Job[backfill]) error {
		*ran = append(*ran, job.Args)
		return nil
	})
	s.Drain()
	return ran
}

// filled returns the page's hidden fields, with some names and values more.
func (a answer) filled(pairs ...string) string {
	form := url.Values{}
	for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(a.body, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form.Encode()
}

func TestAFormThatIsSentTwiceStartsOneJobUnlessItWasEdited(t *testing.T) {
	s := newSite(t)
	ran := s.withBackfill(worker.AllowDashboardStart())
	s.get("start").shows(backfillForm).lacks("broken")
	page := s.get(backfillForm).shows()
	form := page.filled("args/company", "acme", "args/after", "9007199254740993", "args/pause", "1m", "args/token", "hunter2")
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() { s.post(backfillForm, form) })
	}
	clicks.Wait()
	s.Drain()
	s.submit(backfillForm, form).shows("Started.", "backfill", "Completed").lacks("hunter2")
	s.submit(backfillForm, page.filled("args/company", "globex", "args/after", "0"))
	s.submit(backfillForm, s.get(backfillForm).filled("args/company", "globex", "args/after", "0"))
	s.Drain()
	if want := []backfill{{"acme", 9007199254740993, time.Minute, "hunter2"}, {Company: "globex"}, {Company: "globex"}}; !reflect.DeepEqual(*ran, want) {
		t.Errorf("these ran: %+v", *ran)
	}
}

func TestARefusedFormNamesEachFieldAndKeepsAllButSecrets(t *testing.T) {
	s := newSite(t)
	ran := s.withBackfill(worker.AllowDashboardStart())
	page := s.get(backfillForm)
	s.post(backfillForm, page.filled("args/company", `"><x-evil>`, "args/after", "9223372036854775808", "args/pause", "90", "args/token", "hunter2")).
		is(http.StatusBadRequest, `value="&#34;&gt;&lt;x-evil&gt;"`, `value="90"`, "cannot be read as int64", "with its units", "Type it again").lacks("hunter2", "<x-evil>")
	s.post(backfillForm, page.filled("args/company", "acme", "args/after", "1", "args/pause", "90")).is(http.StatusBadRequest, "with its units")
	s.post(backfillForm, page.filled("empty/args/company", "on", "args/after", "1")).is(http.StatusBadRequest, `<small class="problem">The job has no tenant`)
	s.post(backfillForm, page.filled("shape", "older", "args/company", "acme", "args/after", "1")).is(http.StatusBadRequest, "have changed", `value="acme"`)
	if s.Drain(); len(*ran) > 0 {
		t.Errorf("these ran: %+v", *ran)
	}
}

func TestAValueThatOnlyValidateRefusesEndsTheJobAtOnce(t *testing.T) {
	s := newSite(t)
	s.withBackfill(worker.AllowDashboardStart())
	form := s.get(backfillForm).filled("args/company", "acme", "args/after", "-1")
	s.submit(backfillForm, form)
	s.Drain()
	s.submit(backfillForm, form).shows("Dead", "after must not be negative")
}

func TestAFormLinksToTheTwinThatStandsInItsWay(t *testing.T) {
	s := newSite(t)
	s.withBackfill(worker.AllowDashboardStart(), worker.Unique(worker.UntilEnded))
	first := s.get(backfillForm).filled("args/company", "acme", "args/after", "1")
	s.submit(backfillForm, first)
	s.submit(backfillForm, first)
	s.post(backfillForm, s.get(backfillForm).filled("args/company", "acme", "args/after", "1")).is(http.StatusConflict, "stood in the way", `href="job?id=`)
}

func TestAFormWhoseReplyFromRedisWasLostCanBeSentAgain(t *testing.T) {
	rdb := redistest.Mini(t)
	s := siteOn(t, rdb)
	ran := s.withBackfill(worker.AllowDashboardStart())
	typed := []string{"args/company", "acme", "args/after", "1"}
	s.submit(backfillForm, s.get(backfillForm).filled(typed...)) // loads the script
	form := s.get(backfillForm).filled(typed...)
	redistest.LoseReply(rdb, 1, redistest.Scripts)
	again := s.post(backfillForm, form).is(http.StatusServiceUnavailable, "may have started", `value="acme"`)
	s.submit(backfillForm, again.filled(typed...))
	if s.Drain(); len(*ran) != 2 {
		t.Errorf("these ran: %+v", *ran)
	}
}

func TestOnlyAMarkedKindIsStartedAndOnlyByWhoeverMayAct(t *testing.T) {
	s := newSite(t)
	ran := s.withBackfill(worker.AllowDashboardStart())
	form := s.get(backfillForm).filled("args/company", "acme", "args/after", "1")
	viewer := s.with(web.Config{Auth: ada, ReadOnly: true})
	s.get("jobs").shows(`href="start"`)
	viewer.get("jobs").shows().lacks(`href="start"`)
	viewer.get(backfillForm).is(http.StatusForbidden)
	viewer.post(backfillForm, form).is(http.StatusForbidden)
	if s.Drain(); len(*ran) > 0 {
		t.Errorf("these ran: %+v", *ran)
	}

	s = newSite(t)
	s.withBackfill(worker.AllowAPI())
	s.get("start").shows("No kind can be started")
	s.get(backfillForm).is(http.StatusNotFound)
	s.post(backfillForm, form).is(http.StatusNotFound)
}

func TestATaskIsRunNowOnceAndNotBesideItself(t *testing.T) {
	s := newSite(t)
	s.Drain()
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "k", Kind: "broken", Args: note{}, Schedule: "@daily", NoOverlap: true}))
	form := s.get("recurring").shows("Run now").filled("action", "start")
	s.submit("recurring", form).shows("Started.")
	s.submit("recurring", form).shows("Started.")
	s.post("recurring", s.get("recurring").filled("action", "start")).is(http.StatusConflict, "would overlap")
	if jobs := testutil.Enqueued(s.Env, broken); len(jobs) != 1 {
		t.Errorf("there are %d jobs", len(jobs))
	}
}

func TestATaskThatCannotMakeItsJobDoesNotBlameTheFleet(t *testing.T) {
	s := newSite(t)
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "k", Kind: "gone", Schedule: "@daily"}))
	s.post("recurring", s.get("recurring").filled("action", "start")).is(http.StatusConflict, "no worker has published").lacks("did not answer")
}

func TestAfterManyWrongPasswordsOneThatWillNotWaitIsNotChecked(t *testing.T) {
	s := newSite(t).with(web.Config{Auth: web.Password("correct horse")})
	synctest.Test(t, func(t *testing.T) {
		gone, leave := context.WithCancelCause(t.Context())
		leave(errors.New("it has given up"))
		try := func(password string) answer {
			r := httptest.NewRequestWithContext(gone, http.MethodGet, "/app.js", nil)
			r.SetBasicAuth("ada", password)
			return s.send(r)
		}
		for n := range 10 {
			try(fmt.Sprint(n)).is(http.StatusUnauthorized)
		}
		if got := try("correct horse").is(http.StatusTooManyRequests); got.header.Get("Retry-After") == "" {
			t.Errorf("got %v", got.header)
		}
		time.Sleep(time.Second)
		try("correct horse").shows()
	})
}
