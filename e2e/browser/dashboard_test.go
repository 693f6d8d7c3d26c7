// Package browser_test uses the dashboard as a person would, in Chromium.
package browser_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

var silent = slog.New(slog.DiscardHandler)

// serve mounts the dashboard under a prefix, and opens a browser for it.
func serve(t *testing.T, client *worker.Client) *chromium.Tab {
	mux := http.NewServeMux()
	mux.Handle("/ops/baton/", must.Get(web.New(client, web.Config{Auth: web.Loopback(), Logger: silent})))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return chromium.NewTab(t, server.URL+"/ops/baton/")
}

// start runs a worker of one kind until the test ends.
func start[A any](t *testing.T, kind *worker.Kind[A], handle func(context.Context, *worker.Job[A]) error) (*chromium.Tab, *worker.Client) {
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	w := worker.New(client, worker.Config{Logger: silent})
	kind.Handle(w, handle)
	run(t, w)
	return serve(t, client), client
}

func run(t *testing.T, w *worker.Worker) {
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

func TestWatchPauseAndResumeAnImportThenDownloadItsReport(t *testing.T) {
	t.Parallel()
	type row struct {
		Salary int `csv:"salary"`
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "staff.csv"), []byte("salary\n1\nà négocier\n"+strings.Repeat("1\n", 98)), 0o600); err != nil {
		t.Fatal(err)
	}
	var saved atomic.Int64
	var allowed atomic.Int64 // rows that may be saved; past it the import marks time at a boundary
	kind := worker.Define[string]("staff.import")
	b, client := start(t, kind, func(ctx context.Context, job *worker.Job[string]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.CSV[row](checkpoint.Dir(dir), job.Args), func(ctx context.Context, _ row) error {
			for saved.Load() >= allowed.Load() {
				if err := job.Boundary(ctx); err != nil {
					return err
				}
				time.Sleep(5 * time.Millisecond)
			}
			saved.Add(1)
			return nil
		}, iteration.CommitEveryUnit())
		return err
	})
	allowed.Store(10)
	must.Get(kind.Enqueue(t.Context(), client, "staff.csv"))

	b.Open("")
	b.See("main", "Checkpointing")
	b.See("#deploy", "Safe to deploy")
	b.Click(`tr[id^=run-] a`)
	b.See("#done", "10")
	before := chromium.Eval[float64](b, `document.querySelector("progress").value`)
	b.Do(chromedp.Focus(chromedp.CSS("#pause")))
	allowed.Store(60)
	b.See("#done", "60")
	b.Await(fmt.Sprintf(`document.querySelector("progress").value > %g`, before))

	b.Follow(chromedp.KeyEvent(kb.Enter)) // the updates left the focus on Pause
	b.See("#state", "Paused")
	allowed.Store(1000)
	b.See("#timeline", "dashboard")
	if n := saved.Load(); n != 60 {
		t.Errorf("%d rows were saved by the pause, want 60", n)
	}
	b.Click("#resume")
	b.See("#state", "Completed")
	b.See("#progress", "99 done · 1 rejected")
	if n := saved.Load(); n != 99 {
		t.Errorf("%d rows were saved, want 99", n)
	}
	if report := b.Download("#report"); !strings.HasPrefix(report, "\ufeffrow,column,value") || !strings.Contains(report, "3,salary,à négocier") {
		t.Errorf("the report is %q", report)
	}
}

func TestAssignAnIncidentThenRetryAndDeleteItsDeadJob(t *testing.T) {
	t.Parallel()
	const cause = `<img src=x onerror="throw 1"> is down`
	var mended atomic.Bool
	kind := worker.Define[int]("invoice.send", worker.MaxAttempts(1), worker.Keep(time.Hour))
	b, client := start(t, kind, func(context.Context, *worker.Job[int]) error {
		if !mended.Load() {
			return errors.New(cause)
		}
		return nil
	})
	b.Open("incidents")
	b.See("main", "No incidents")
	id := must.Get(kind.Enqueue(t.Context(), client, 1))
	b.See("main", "invoice.send")
	b.Click("tbody a")

	b.Do(chromedp.SendKeys(chromedp.CSS("#assignee"), "Grace"))
	must.Get(kind.Enqueue(t.Context(), client, 2))
	b.Await(`document.querySelector("dd").innerText == "2"`) // an update must not lose what was typed
	b.Follow(chromedp.KeyEvent(kb.Enter))
	b.Click("#in-progress")
	b.See("#status", "In progress")
	if got := must.Get(admin.New(client).Incidents(t.Context()))[0]; got.Assignee != "Grace" || got.Status != admin.InProgress {
		t.Errorf("the incident is %+v", got)
	}

	b.Click(fmt.Sprintf(`a[href="job?id=%s"]`, id))
	b.See("#error", cause)
	mended.Store(true)
	b.Click("#retry")
	b.See("#state", "Completed")

	b.Click("#delete")
	must.Get(client.Status(t.Context(), id))
	b.Click("#confirm")
	b.See("#notice", "Deleted.")
	if _, err := client.Status(t.Context(), id); !errors.Is(err, worker.ErrNotFound) {
		t.Errorf("after deleting, got %v", err)
	}
}

func TestResumeATenantThenTypeMendAndSendItsJobsSignal(t *testing.T) {
	t.Parallel()
	type order struct {
		Company string `json:"company"`
	}
	type answer struct {
		Path string `json:"path"`
	}
	const tenant = "o'neil & sons/eu"
	kind := worker.Define[order]("order.ship", worker.Tenant("company"))
	b, client := start(t, kind, func(ctx context.Context, job *worker.Job[order]) error {
		got, err := iteration.Await[answer](ctx, job, "route", time.Hour)
		if err != nil {
			return err
		}
		return worker.SetResult(job, got.Path)
	})
	b.Open("tenants")
	b.Do(chromedp.SendKeys(chromedp.CSS("#search"), tenant))
	b.Follow(chromedp.KeyEvent(kb.Enter))
	b.Click(".head button")
	id := must.Get(kind.Enqueue(t.Context(), client, order{tenant}))
	b.Open("job?id=" + id)
	b.Click("#why a")
	b.Click(".head button")

	b.Open("job?id=" + id)
	b.See("#why", "route")
	chromium.Eval[string](b, `document.getElementById("value").value = ""`)
	b.Do(chromedp.SendKeys(chromedp.CSS("#value"), `{"path": "north/east"`)) // here a slash must not go to the search
	must.Do(client.Pause(t.Context(), id))
	b.See("#state", "Paused") // an update must not lose what was typed
	must.Do(client.Resume(t.Context(), id))
	b.See("#state", "Waiting")
	must.Get(chromedp.RunResponse(b.Context(), chromedp.Click(chromedp.CSS("#send"))))
	b.See("#problem", "not JSON")
	chromium.Eval[string](b, `document.getElementById("value").value += "}"`)
	b.Click("#send")
	b.See("#state", "Completed")
	b.See("main", `"north/east"`)
}
