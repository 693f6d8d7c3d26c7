package web_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

type verdict struct {
	Yes  bool   `json:"yes"`
	Note string `json:"note"`
}

func (v verdict) Validate() error {
	if !v.Yes && v.Note == "" {
		return errors.New("a no needs a note")
	}
	return nil
}

// started runs a new job of a kind of its own until it stops, and returns its ID.
func (s *site) started(handle func(context.Context, *worker.Job[note]) error) string {
	kind := worker.Define[note]("waiter")
	kind.Handle(s.Worker, handle)
	id := must.Get(kind.Enqueue(s.t.Context(), s.Client, note{}))
	s.Drain()
	return id
}

// awaiting returns a job that awaits each of some signals in turn, and what it has been sent.
func (s *site) awaiting(names ...string) (id string, got map[string]verdict) {
	got = map[string]verdict{}
	return s.started(func(ctx context.Context, job *worker.Job[note]) error {
		for _, name := range names {
			value, err := iteration.Await[verdict](ctx, job, name, 49*time.Hour+time.Minute)
			if err != nil {
				return err
			}
			got[name] = value
		}
		return nil
	}), got
}

func sending(name, value string) string {
	return url.Values{"action": {"signal"}, "signal": {name}, "value": {value}}.Encode()
}

func TestASignalThatIsSentTwiceCountsOnceAndAnswersNoLaterOne(t *testing.T) {
	const first = `"><x-evil>`
	s := newSite(t)
	id, got := s.awaiting(first, "second")
	page, form := "job?id="+id, sending(first, "{\r\n  \"yes\": true, \"note\": \"classified\"\r\n}")
	s.get(page).shows("Awaits the signal", html.EscapeString(first), "in 2d 1h", html.EscapeString(`"yes": false`)).lacks("<x-evil")
	s.get("jobs?state=waiting").shows("Awaits the signal", "deadline <time").lacks("<x-evil")
	for range 2 {
		s.submit(page, form).shows("Sent the signal.", "ada (dashboard)").lacks("classified", "<x-evil")
		s.Drain()
	}
	s.post(page, sending(first, `{"yes":true,"note":"other"}`)).is(http.StatusConflict, "another value")
	s.ExpectAwaits(id, "second")
	if n := strings.Count(s.get(page).body, "Was sent a signal"); n != 1 || got[first] != (verdict{true, "classified"}) {
		t.Errorf("the timeline has %d signals, and the job got %+v", n, got)
	}
}

func TestAValueThatDoesNotFitComesBackWithTheReason(t *testing.T) {
	s := newSite(t)
	id, _ := s.awaiting("confirm")
	page := "job?id=" + id
	for value, reason := range map[string]string{
		"":                                 "not JSON",
		"{yes: true}</textarea><x-evil>":   "not JSON",
		`{"yes":"maybe","note":""}`:        "yes",
		`{"yes":true,"note":"","extra":1}`: "extra",
		`{"yes":true,"note":"` + strings.Repeat("é", 33_000) + `"}`: "64 KiB",
	} {
		got := s.post(page, sending("confirm", value)).is(http.StatusBadRequest, "was not sent", ">"+html.EscapeString(value)+"</textarea>")
		got.lacks("<x-evil")
		if problem, _, _ := strings.Cut(got.body[strings.Index(got.body, `id="problem"`):], "</p>"); !strings.Contains(problem, reason) {
			t.Errorf("%.40s: the page says %s", value, problem)
		}
	}
	s.submit(page, sending("confirm", `{"yes":false,"note":""}`))
	s.Drain()
	s.get(page).shows("It refused the last value", "a no needs a note", "Refused a signal", `id="send"`)
	s.post("job?id=gone", sending("confirm", "1")).is(http.StatusNotFound)
	s.post("jobs?state=waiting", sending("confirm", "1")).is(http.StatusBadRequest)
}

func TestASignalHasTheGuardsOfEveryAction(t *testing.T) {
	s := newSite(t)
	id, _ := s.awaiting("confirm")
	page, form := "job?id="+id, sending("confirm", `{"yes":true,"note":""}`)
	readOnly := s.with(web.Config{Auth: ada, ReadOnly: true})
	readOnly.get(page).shows("Awaits the signal").lacks(`method="post"`)
	readOnly.post(page, form).is(http.StatusForbidden)
	crossSite := posting("/"+page, form)
	crossSite.Header.Set("Sec-Fetch-Site", "cross-site")
	s.send(crossSite).is(http.StatusForbidden)
	s.get(page + "&" + form).shows()
	s.Drain()
	s.ExpectAwaits(id, "confirm")
}

func TestASleepingJobSaysSoAndCanBeWoken(t *testing.T) {
	s := newSite(t)
	id := s.started(func(ctx context.Context, job *worker.Job[note]) error {
		return iteration.Sleep(ctx, job, "nap", time.Hour)
	})
	s.get("job?id="+id).shows("Sleeps in the step “nap", "Began sleeping")
	s.submit("job?id="+id, "action=run-now")
	s.Drain()
	s.get("job?id=" + id).shows("Completed").lacks(`id="why"`)
}

func TestAJoinShowsItsDeadlineAndEachChildsItem(t *testing.T) {
	s := newSite(t)
	goOn := iteration.Deadline(time.Hour, func(context.Context, iteration.Overdue) (iteration.Decision, error) { return iteration.GoOn(), nil })
	id := s.started(func(ctx context.Context, job *worker.Job[note]) error {
		_, err := iteration.FanOut(ctx, job, "parts", iteration.Slice([]string{"dies", "lingers"}), func(_ context.Context, text string) (worker.Child, error) {
			if text == "dies" {
				return broken.Child(note{Text: text, Token: "swordfish"}), nil
			}
			return owned.Child(note{Text: text}), nil
		}, goOn)
		return err
	})
	items := []string{"Item 1", "text: dies", "Item 2", "text: lingers"}
	s.get("job?id="+id).shows("Waits for its children", "<dt>Deadline").shows(items...).lacks("swordfish")
	s.Advance(2 * time.Hour)
	s.Drain()
	s.get("job?id=" + id).shows("1 left unfinished").shows(items...).lacks(`id="why"`)
}

func TestADebouncedJobSaysWhatItWaitsFor(t *testing.T) {
	s := newSite(t)
	kind := worker.Define[note]("reindex", worker.Debounce(time.Minute, time.Hour, "text"))
	kind.Handle(s.Worker, func(ctx context.Context, job *worker.Job[note]) error {
		_, err := iteration.Await[bool](ctx, job, "go", 48*time.Hour)
		return err
	})
	first := must.Get(kind.Enqueue(t.Context(), s.Client, note{}))
	s.get("job?id="+first).shows("Debounced", "at the latest")
	var second string
	for range 2 {
		s.Advance(2 * time.Minute)
		s.Drain()
		second = must.Get(kind.Enqueue(t.Context(), s.Client, note{}))
	}
	s.get("job?id="+second).shows("Waits for its twin to end", "job?id="+first)
}
