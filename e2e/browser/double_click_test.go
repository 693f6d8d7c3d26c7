package browser_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

var mail = worker.Define[int]("mail")

// press clicks the middle of an element with the mouse. The count is 2 for the second half of a double click.
func press(b *chromium.Tab, selector string, count int) chromedp.Action[chromedp.Void] {
	at := chromium.Eval[[]float64](b, fmt.Sprintf(`(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%q).getBoundingClientRect())`, selector))
	return chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count))
}

// countSubmits makes the page count, in the variable submits, the forms that it would send.
func countSubmits(b *chromium.Tab) {
	chromium.Eval[int](b, `addEventListener("submit", (e) => { submits += !e.defaultPrevented; e.preventDefault(); }); window.submits = 0`)
}

func TestTheSecondHalfOfADoubleClickPressesNothingOnTheNextPage(t *testing.T) {
	t.Parallel()
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	id := must.Get(mail.Enqueue(t.Context(), client, 1))
	b := serve(t, client)
	w := worker.New(client, worker.Config{Logger: silent, Queues: map[string]int{"other": 1}})
	mail.Handle(w, func(context.Context, *worker.Job[int]) error { return nil })
	run(t, w)
	b.Open("workers")
	b.See("main", "other") // by now it has published the kind that the task needs
	if err := recurring.Put(t.Context(), client, recurring.Task{Key: "daily", Kind: "mail", Args: 1, Schedule: "@daily"}); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct{ page, first, second string }{
		{"queues", "#pause-default button", "#resume-default button"},
		{"recurring", "#pause-daily button", "#resume-daily button"},
		{"job?id=" + id, "#pause", "#resume"},
		{"job?id=" + id, "#delete", "#confirm"},
		{"jobs?state=paused", "#all-resume", "#confirm"},
	} {
		b.Open(c.page)
		b.Follow(press(b, c.first, 1))
		countSubmits(b)
		b.Do(press(b, c.second, 2))
		if chromium.Eval[int](b, "submits") > 0 {
			t.Errorf("%s: a double click on %s pressed %s", c.page, c.first, c.second)
		}
		b.Do(press(b, c.second, 1))
		if chromium.Eval[int](b, "submits") != 1 {
			t.Errorf("%s: a click on %s did nothing", c.page, c.second)
		}
	}
}

func TestADoubleClickOnASlowAnswerReportsEveryJob(t *testing.T) {
	t.Parallel()
	const jobs = 2200
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	must.Get(mail.EnqueueMany(t.Context(), client, make([]int, jobs)))
	dashboard := must.Get(web.New(client, web.Config{Auth: web.Loopback(), Logger: silent}))
	var answers atomic.Int64
	answered := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/answered", func(http.ResponseWriter, *http.Request) { <-answered })
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("confirmed") != "" && answers.Add(1) == 1 {
			close(answered)
			defer func() { <-r.Context().Done() }() // its reply waits until the browser has dropped it for the second
		}
		dashboard.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	b := chromium.NewTab(t, server.URL+"/")
	b.Open("jobs?state=ready")
	b.Click("#all-pause")
	b.See("h1", "Pause 2,200 ready jobs?")
	// The page's own script holds a second click back for a second.
	chromium.Eval[bool](b, `const yes = document.getElementById("confirm");
		fetch("answered").then(() => setTimeout(() => yes.click(), 1100));
		yes.click();
		true`)
	b.Do(chromedp.WaitVisible(chromedp.CSS("#notice")))
	b.See("#notice", "Paused: 2,200 jobs.")
	if paused := must.Get(admin.New(client).Overview(t.Context())).Jobs[worker.Paused]; paused != jobs || answers.Load() < 2 {
		t.Errorf("%d jobs are paused after %d answers", paused, answers.Load())
	}
}

func TestWithoutScriptsAPageIgnoresClicksForAMomentAfterAnAction(t *testing.T) {
	t.Parallel()
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	must.Get(mail.Enqueue(t.Context(), client, 1))
	b := serve(t, client)
	must.Get(chromedp.Call(b.Context(), emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.Open("queues")
	b.Follow(press(b, "#pause-default button", 1))
	// Setting the page's animation to a time makes this independent of how fast the page loads.
	reachable := func(after time.Duration) bool {
		return chromium.Eval[bool](b, fmt.Sprintf(`(form => {
			main.style.animationName = "none";
			main.getAnimations();
			main.style.animationName = "";
			main.getAnimations().forEach((a) => { a.pause(); a.currentTime = %d; });
			const r = form.querySelector("button").getBoundingClientRect();
			return form.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2));
		})(document.getElementById("resume-default"))`, after.Milliseconds()))
	}
	if early, late := reachable(300*time.Millisecond), reachable(time.Second); early || !late {
		t.Errorf("Resume takes a click after 0.3 s: %v, and after 1 s: %v", early, late)
	}
}
