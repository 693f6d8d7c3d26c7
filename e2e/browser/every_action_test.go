package browser_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

type chore struct {
	Company string `json:"company"`
}

var (
	failing  = worker.Define[chore]("failing", worker.Tenant("company"))
	awaiting = worker.Define[chore]("awaiting", worker.AllowDashboardStart())
)

// A desk is a browser at the dashboard of a fleet that moves only when it is drained.
type desk struct {
	*chromium.Tab
	*testutil.Env
	t     *testing.T
	admin *admin.Admin
	posts atomic.Int64
}

func newDesk(t *testing.T) *desk {
	env := testutil.New(t, testutil.WithConfig(worker.Config{Logger: silent}))
	failing.Handle(env.Worker, func(ctx context.Context, job *worker.Job[chore]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 3), func(context.Context, int64) error { return worker.Permanent(errors.New("no")) })
		return err
	})
	awaiting.Handle(env.Worker, func(ctx context.Context, job *worker.Job[chore]) error {
		_, err := iteration.Await[bool](ctx, job, "go", time.Hour)
		return err
	})
	env.Drain()
	d := &desk{Env: env, t: t, admin: admin.New(env.Client)}
	dashboard := must.Get(web.New(env.Client, web.Config{Auth: web.Loopback(), Logger: silent}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			d.posts.Add(1)
		}
		dashboard.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	d.Tab = chromium.NewTab(t, server.URL+"/")
	return d
}

// doubleClick fails unless a button sends its form once. The second half may meet the old page or the new.
func (d *desk) doubleClick(button string) {
	d.t.Helper()
	before := d.posts.Load()
	first, second := press(d.Tab, button, 1), press(d.Tab, button, 2)
	d.Follow(chromedp.Steps(first, second))
	d.Do(second)
	d.Await(`document.readyState == "complete"`)
	if sent := d.posts.Load() - before; sent != 1 {
		d.t.Errorf("a double click on %s sent %d forms", button, sent)
	}
}

// act double-clicks a button, and then the answer if it asks.
func (d *desk) act(page, button string) {
	d.t.Helper()
	d.Open(page)
	d.doubleClick(button)
	if chromium.Eval[bool](d.Tab, `!!document.getElementById("confirm")`) {
		d.doubleClick("#confirm")
	}
	d.Await(`document.getElementById("notice")`)
}

// jobFor returns a job of a tenant, in a state that offers an action.
func (d *desk) jobFor(action admin.Action, tenant string) (id string) {
	add := func(options ...worker.EnqueueOption) string {
		return must.Get(failing.Enqueue(d.t.Context(), d.Client, chore{tenant}, options...))
	}
	switch action {
	case admin.Pause, admin.RunNow:
		return add(worker.After(time.Hour))
	case admin.Resume:
		id = add()
		must.Do(d.Client.Pause(d.t.Context(), id))
	default:
		id = add()
		d.Drain()
	}
	return id
}

// timesActedOn counts what the dashboard has done to a job. A deletion leaves no timeline, and counts as one.
func (d *desk) timesActedOn(id string) (times int) {
	job, err := d.admin.Job(d.t.Context(), id)
	if errors.Is(err, worker.ErrNotFound) {
		return 1
	}
	must.Do(err)
	for _, event := range job.Timeline {
		if event.By == "dashboard" {
			times++
		}
	}
	return times
}

func TestADoubleClickOnEachActionOfJobsActsOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, verb := range wording.Verbs {
		id := d.jobFor(verb.Action, "one")
		d.act("job?id="+id, "#"+string(verb.Action))
		if times := d.timesActedOn(id); times != 1 {
			t.Errorf("%s acted %d times", verb.Button, times)
		}
		if verb.ButtonAll == "" {
			continue
		}
		id = d.jobFor(verb.Action, string(verb.Action))
		d.act(fmt.Sprintf("jobs?state=%s&tenant=%s", d.Status(id).State, verb.Action), "#all-"+string(verb.Action))
		d.See("#notice", ": 1 job.")
		if times := d.timesActedOn(id); times != 1 {
			t.Errorf("%s acted %d times", verb.ButtonAll, times)
		}
	}
}

func TestADoubleClickOnEachOtherActionActsOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.jobFor(admin.Retry, "acme")
	must.Do(recurring.Put(t.Context(), d.Client, recurring.Task{Key: "daily", Kind: awaiting.Name(), Args: chore{}, Schedule: "@daily"}))
	for page, name := range map[string]string{"queues": "default", "queue?name=default": "default", "tenant?name=acme": "acme", "recurring": "daily"} {
		d.act(page, "#pause-"+name+" button")
		d.act(page, "#resume-"+name+" button")
		d.See("#pause-"+name, "Pause")
	}

	incident := "incident?id=" + must.Get(d.admin.Incidents(t.Context()))[0].ID
	for button, status := range map[string]string{"#in-progress": "In progress", "#closed": "Closed"} {
		d.act(incident, button)
		d.See("#status", status)
	}
	d.act(incident, "#assign")

	id := must.Get(awaiting.Enqueue(t.Context(), d.Client, chore{}))
	d.Drain()
	d.act("job?id="+id, "#send")
	if times := d.timesActedOn(id); times != 1 {
		t.Errorf("the signal was sent %d times", times)
	}
}

func TestADoubleClickStartsOneJobAndDismissesOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	must.Do(recurring.Put(t.Context(), d.Client, recurring.Task{Key: "daily", Kind: awaiting.Name(), Args: chore{}, Schedule: "@daily"}))
	d.act("recurring", "#start-daily button")
	d.Open("start?kind=" + awaiting.Name())
	d.Do(chromedp.SendKeys(chromedp.CSS(`[name="args/company"]`), "acme"))
	d.doubleClick("#start")
	d.See("#notice", "Started.")
	if started := testutil.Enqueued(d.Env, awaiting); len(started) != 2 {
		t.Errorf("the task and the form started %+v", started)
	}

	must.Get(must.Get(autoscale.New(d.Client, nil, autoscale.Config{Pool: "main", Logger: silent})).Once(t.Context()))
	d.jobFor(admin.Retry, "acme")
	ctx, stop := context.WithCancel(t.Context())
	must.Do(monitor.Monitor{
		Name: "main", Rules: []monitor.Rule{{When: monitor.DeadJobs}}, Logger: silent,
		Notifiers: []monitor.Notifier{monitor.NotifierFunc(func(context.Context, monitor.Alert) error { stop(); return nil })},
	}.Watch(ctx, d.Client))
	d.Advance(20 * time.Minute)
	for page, empty := range map[string]string{"alerts": "No monitor has run", "scaling": "No autoscaler has run"} {
		d.act(page, "#dismiss-main button")
		d.See("main", empty)
	}
}
