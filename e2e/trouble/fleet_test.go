//go:build unix

package trouble

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/monitor"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

// promised is how soon trouble must show, and how soon it must clear.
const promised = 30 * time.Second

var baton string // the program

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "worker" {
		exit(runWorker(os.Args[2], os.Args[3:]))
	}
	dir := must.Get(os.MkdirTemp("", "trouble"))
	defer os.RemoveAll(dir)
	baton = filepath.Join(dir, "baton")
	build := exec.Command("go", "build", "-o", baton, "./cmd/baton")
	build.Dir, build.Stderr = "../..", os.Stderr
	must.Do(build.Run())
	m.Run()
}

// A fleet is a Redis of its own, with three witnesses.
type fleet struct {
	*testing.T
	redis     *redistest.Server
	client    *worker.Client
	dashboard http.Handler

	mu   sync.Mutex
	told []monitor.Alert // by the monitor
}

// together runs scenarios all at once, which t.Parallel would not on a small machine. They mostly wait.
func together(t *testing.T, scenarios map[string]func(*fleet)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, scenario := range scenarios {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(newFleet(t)) }) })
	}
	running.Wait()
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{T: t, redis: redistest.Real(t, "--appendonly", "yes")}
	f.client = must.Get(worker.NewClient(f.redis.Client(t)))
	f.dashboard = must.Get(web.New(f.client, web.Config{
		Auth: func(*http.Request) (web.User, error) { return web.User{}, nil }, Logger: slog.New(slog.DiscardHandler),
	}))
	return f
}

func (f *fleet) start(cmd *exec.Cmd, ready string) *testenv.Process {
	p, err := testenv.Start(cmd, ready)
	must.OK(f, err)
	f.Cleanup(p.Kill)
	return p
}

func (f *fleet) worker(flags ...string) *testenv.Process {
	return f.start(exec.Command(os.Args[0], append([]string{"worker", f.redis.URL()}, flags...)...), "started")
}

func (f *fleet) command(args ...string) *exec.Cmd {
	cmd := exec.Command(baton, args...)
	cmd.Env = append(os.Environ(), "REDIS_URL="+f.redis.URL())
	return cmd
}

// watch starts the monitor that is a witness.
func (f *fleet) watch() *testenv.Process {
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var alert monitor.Alert
		if err := json.NewDecoder(r.Body).Decode(&alert); err != nil {
			f.Error(err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.told = append(f.told, alert)
	}))
	f.Cleanup(hook.Close)
	cmd := f.command("alerts", "watch")
	cmd.Env = append(cmd.Env, "BATON_WEBHOOK_URL="+hook.URL, "BATON_SLACK_URL=")
	return f.start(cmd, "watching")
}

func (f *fleet) awaitMonitors(n int) {
	must.Eventually(f, "monitors have run", func() bool { return len(must.Get(admin.New(f.client).Alerts(f.Context())).Monitors) == n })
}

func (f *fleet) add(kind *worker.Kind[int], arg int, options ...worker.EnqueueOption) string {
	return must.Get(kind.Enqueue(f.Context(), f.client, arg, options...))
}

// addLongAgo enqueues jobs as if that had been six minutes ago.
func (f *fleet) addLongAgo(kind *worker.Kind[int], n int) {
	past := must.Get(worker.NewClient(f.redis.Client(f)))
	bridge.Store(past).Advance(-6 * time.Minute)
	must.Get(kind.EnqueueMany(f.Context(), past, make([]int, n)))
}

func (f *fleet) reach(id string, state worker.State) string {
	must.Eventually(f, "the job is "+string(state), func() bool { return must.Get(f.client.Status(f.Context(), id)).State == state })
	return id
}

func (f *fleet) page(address string) string {
	response := httptest.NewRecorder()
	f.dashboard.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/"+address, nil))
	return response.Body.String()
}

// A witness returns the names of the conditions that it gives as warnings or problems.
type witness func() []string

var alarming = regexp.MustCompile(`data-condition="(\w+)"><a [^>]*><span class="dot (?:warning|problem)"`)

func (f *fleet) overview() (names []string) {
	page := f.page("")
	if strings.Contains(page, "The fleet did not answer") {
		return []string{"unwatched"}
	}
	for _, match := range alarming.FindAllStringSubmatch(page, -1) {
		names = append(names, match[1])
	}
	return names
}

func (f *fleet) doctor() (names []string) {
	out, err := f.command("doctor", "--json").Output()
	var findings []admin.Finding
	if json.Unmarshal(out, &findings) != nil && err != nil {
		return []string{"unwatched"} // it could not reach Redis
	}
	failed := false
	for _, finding := range findings {
		failed = failed || finding.Verdict == admin.Problem
		if finding.Verdict == admin.Problem || finding.Verdict == admin.Warning {
			names = append(names, finding.Subject)
		}
	}
	if failed != (err != nil) {
		f.Errorf("doctor ended with %v, and found %v", err, findings)
	}
	return names
}

func (f *fleet) monitor() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	firing := map[string]string{}
	for _, alert := range f.told {
		firing[alert.ID] = alert.Condition
		if !alert.Resolved.IsZero() {
			delete(firing, alert.ID)
		}
	}
	return slices.Collect(maps.Values(firing))
}

// expect requires that every witness soon gives these conditions, and no others. The monitor is the slowest, so the
// others are asked only once it has spoken.
func (f *fleet) expect(want ...string) {
	f.Helper()
	began := time.Now()
	for i, ask := range []witness{f.monitor, f.overview, f.doctor} {
		for {
			asked := time.Now()
			got := slices.Compact(slices.Sorted(slices.Values(ask())))
			if slices.Equal(got, want) {
				break
			}
			if asked.Sub(began) > promised {
				out, _ := f.command("doctor").CombinedOutput()
				f.Fatalf("%s gives %q, want %q:\n%s", []string{"the monitor", "the overview", "doctor"}[i], got, want, out)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	f.Log(want, "after", time.Since(began).Round(time.Second))
}

// expectWhy requires that a job's page and the command line both say why it is not moving, and estimate nothing.
func (f *fleet) expectWhy(id, why string) {
	f.Helper()
	page, shown := f.page("job?id="+id), must.Get(f.command("jobs", "show", id).Output())
	if !strings.Contains(page, why) || !strings.Contains(string(shown), why) {
		f.Errorf("want %q on the page and in:\n%s", why, shown)
	}
	if estimate := regexp.MustCompile(`</strong> left| a second`).FindString(page); estimate != "" {
		f.Errorf("the page has %q", estimate)
	}
}

// expectPeace requires that no witness raises anything for a while.
func (f *fleet) expectPeace(d time.Duration) {
	f.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		if names := slices.Concat(f.overview(), f.doctor()); names != nil {
			f.Fatalf("false alarm: %q\n%s", names, f.page("alerts"))
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.told != nil {
		f.Fatalf("false alarm: %s", fmt.Sprint(f.told))
	}
}

func (f *fleet) put(task recurring.Task) {
	task.Key, task.Args = "task", 0
	must.Eventually(f, "a worker has published its kinds", func() bool { return len(must.Get(admin.New(f.client).Kinds(f.Context()))) > 0 })
	must.OK(f, recurring.Put(f.Context(), f.client, task))
}

// autoscale starts an autoscaler whose platform does nothing.
func (f *fleet) autoscale(flags ...string) *testenv.Process {
	return f.start(f.command(slices.Concat([]string{"scale", "run"}, flags, []string{"--", "true", "{replicas}"})...), "decided")
}
