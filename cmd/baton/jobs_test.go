package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type noteArgs struct {
	Text  string `json:"text,omitzero"`
	Token string `json:"token,omitzero"`
	Fail  bool   `json:"fail,omitzero"`
}

// emptyFleet points the commands at a Redis of their own.
func emptyFleet(t *testing.T) *testutil.Env {
	addr := miniredis.RunT(t).Addr()
	t.Setenv("REDIS_URL", "redis://"+addr)
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = rdb.Close() })
	return testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}))
}

// notesFleet has one kind, whose jobs repeat their text in every error.
func notesFleet(t *testing.T) *testutil.Env {
	env := emptyFleet(t)
	kind := worker.Define[noteArgs]("note", worker.MaxAttempts(1), worker.Secret("token"), worker.LimitPer(5, "text"))
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[noteArgs]) error {
		problem := errors.New(job.Args.Text + job.Args.Token)
		_, err := iteration.Each(ctx, job, "rows", iteration.Slice([]int{1, 2, 3}), func(context.Context, int) error {
			return iteration.Reject(problem)
		})
		if job.Args.Fail {
			return problem
		}
		return err
	})
	env.Drain()
	return env
}

// says runs a command line, whose words hold no spaces, and checks its exit code and part of its output.
func says(t *testing.T, line string, code int, text string) string {
	t.Helper()
	got := baton(t, strings.Fields(line)...)
	if got.code != code || !strings.Contains(strings.Join(strings.Fields(got.stdout+got.stderr), " "), text) {
		t.Errorf("baton %s = %+v, want %d and %q", line, got, code, text)
	}
	return strings.TrimSpace(got.stdout)
}

func TestJobsAreEnqueuedFollowedAndActedOn(t *testing.T) {
	env := notesFleet(t)
	good, bad := says(t, `enqueue note {"text":"hello"} --tag acme`, 0, ""), says(t, `enqueue note {"text":"oops","fail":true}`, 0, "")
	later := says(t, "enqueue note --after 1h", 0, "")
	says(t, "queues", 0, "default no worker 0 2")
	says(t, "limits", 0, "note text=hello 5 1 0 "+good)
	says(t, "doctor", 0, "no worker handles note")
	env.Drain()

	says(t, "jobs watch "+good, 0, "100% 0 done 3 failed")
	says(t, "jobs watch "+bad, exitFailure, "is dead: oops")
	says(t, "jobs errors -n 2 "+good, 0, "rows 2 - - - hello There are 3")
	says(t, "jobs errors --csv "+good, 0, "3,,,,hello,rows")
	says(t, "jobs list --search OOPS", 0, bad)
	says(t, "stats", 0, "default note 1 1 1 0 0 0.02")
	says(t, "doctor", 0, "none is running")
	says(t, "jobs retry "+good+" "+bad, exitFailure, "retried 1 job baton: retry job "+good)
	says(t, "jobs show "+bad, 0, "retry "+actor())
	says(t, "jobs run-now --json "+later, 0, `{"applied":1,"refused":0}`)
	says(t, "queues pause default", 0, "paused default")
	says(t, "queues", 0, "default paused")
	says(t, "__complete enqueue n", 0, "note")

	var page admin.Page
	for _, want := range []int{2, 1} {
		text := says(t, "jobs list --json -n 2 --cursor="+page.Next, 0, "")
		page = (admin.Page{})
		if json.Unmarshal([]byte(text), &page) != nil || len(page.Jobs) != want {
			t.Errorf("got %s, want %d jobs", text, want)
		}
	}
	says(t, "jobs delete --tag acme --yes", 0, "deleted 1 job")
	says(t, "jobs show "+good, exitFailure, "no such job")
}

func TestEnqueueRefusesArgumentsThatLackAField(t *testing.T) {
	env := emptyFleet(t)
	type purgeArgs struct {
		Tenant string `json:"tenant"`
		Before *int   `json:"before"`
	}
	worker.Define[purgeArgs]("purge").Handle(env.Worker, func(context.Context, *worker.Job[purgeArgs]) error { return nil })
	env.Drain()
	says(t, `enqueue purge {"before":2020}`, exitFailure, `"tenant"`)
	says(t, `enqueue purge {"tenant":"acme"}`, 0, "")
}

func TestWatchingAJobThatWasNotKeptEndsWell(t *testing.T) {
	env := emptyFleet(t)
	worker.Define[int]("ping").Handle(env.Worker, func(context.Context, *worker.Job[int]) error { return nil })
	env.Drain()
	id := says(t, "enqueue ping 1", 0, "")
	env.Drain()
	says(t, "jobs watch "+id, 0, "completed")
	says(t, "jobs show "+id, 0, "completed")
}

// stuckImport returns a job that has died on row 58 of 200, and will on row 121.
func stuckImport(t *testing.T) (*testutil.Env, string) {
	env := emptyFleet(t)
	kind := worker.Define[string]("import", worker.MaxAttempts(1))
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[string]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 200), func(_ context.Context, row int64) error {
			if row == 58 || row == 121 {
				return errors.New("no")
			}
			return nil
		})
		return err
	})
	id, err := kind.Enqueue(t.Context(), env.Client, "staff.csv")
	if err != nil {
		t.Fatal(err)
	}
	env.Drain()
	return env, id
}

func TestSkippingANamedUnitTwiceSkipsItOnce(t *testing.T) {
	env, id := stuckImport(t)
	unit := env.Status(id).FailedUnit
	for _, code := range []int{0, exitFailure} {
		if got := baton(t, "jobs", "skip", id, "--unit", unit); got.code != code {
			t.Errorf("got %+v, want %d", got, code)
		}
		env.Drain()
		env.Expect(id, worker.Dead, 119, 1)
	}
	says(t, "jobs skip --unit= "+id, exitUsage, "--unit")
	says(t, "jobs skip --unit x --all -y", exitUsage, "one job ID")
}

func TestASlipChangesNothing(t *testing.T) {
	env := notesFleet(t)
	id := says(t, "enqueue note", 0, "")
	for line, cause := range map[string]string{
		"jobs delete":                       "give job IDs",
		"jobs delete --all":                 "1 job matches",
		"jobs delete -y --kind note --tag=": "--tag is empty",
		"jobs delete --state dead " + id:    "not both",
		"jobs delete -y --state redy":       `no state "redy"`,
		"jobs delete --prefix= " + id:       "is empty",
		"enqueue note --at tomorrow":        "RFC 3339",
	} {
		says(t, line, exitUsage, cause)
	}
	says(t, "queues pause defaults", exitFailure, `choose from ["default"]`)
	says(t, `enqueue note {"txt":1}`, exitFailure, `no field "txt"`)
	says(t, `enqueue note {text:1}`, exitFailure, "not JSON")
	if listed := says(t, "jobs list", 0, id); strings.Count(listed, "\n") != 1 || env.Status(id).State != worker.Ready {
		t.Errorf("the jobs are now\n%s", listed)
	}
}

func TestOutputHoldsNoEscapeSequenceAndNoSecret(t *testing.T) {
	env := notesFleet(t)
	const args = `{"text":"\u001b[2J\u009b\u202e\r\u0007` + "\u009b\x7f" + `","token":"hunter2","fail":true}`
	id := says(t, "enqueue note "+args, 0, "")
	env.Drain()
	says(t, "enqueue note "+args, 0, "")
	for _, line := range []string{"jobs list", "jobs show " + id, "jobs errors " + id, "jobs watch " + id, "limits"} {
		for _, format := range []string{"", " --json"} {
			got := baton(t, strings.Fields(line+format)...)
			if all := got.stdout + got.stderr; strings.ContainsAny(all, "\x1b\u009b\u202e\r\a\x7f") || strings.Contains(all, "hunter2") || !strings.Contains(all, "[2J") {
				t.Errorf("baton %s%s printed %q", line, format, all)
			}
		}
	}
}

func TestArgumentsAreReadAsEditorsSaveThem(t *testing.T) {
	const saved = "{\r\n  \"text\": \"Zoë\"\r\n}\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	for _, file := range []string{saved, "\ufeff" + saved, wide} {
		if got, err := readJSON(strings.NewReader(file), "the arguments", "-"); string(got) != `{"text":"Zoë"}` {
			t.Errorf("%q gave %s, %v", file, got, err)
		}
	}
	for _, file := range []string{"", "\"Zo\xeb\"", strings.Repeat(" ", 9<<20) + "{}"} {
		if got, err := readJSON(strings.NewReader(file), "the arguments", "-"); err == nil {
			t.Errorf("%.20q gave %s", file, got)
		}
	}
}

func TestDoctorJudgesTheServersSettings(t *testing.T) {
	for policy, want := range map[string]struct {
		code int
		text string
	}{
		"noeviction":   {0, "ok eviction"},
		"volatile-lru": {0, "ok eviction"},
		"allkeys-lru":  {exitFailure, "problem eviction"},
	} {
		says(t, "doctor --redis "+redistest.Real(t, "--maxmemory-policy", policy).URL(), want.code, want.text)
	}
}

func TestQueuesCountEveryStateButCompletedAndCancelled(t *testing.T) {
	for _, state := range admin.States() {
		var out strings.Builder
		rows := &table{tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)}
		queueRows(rows, []admin.Queue{{Load: admin.Load{Jobs: map[worker.State]int64{state: 42}}}}, false)
		must.OK(t, rows.out.Flush())
		if want := state != worker.Completed && state != worker.Cancelled; strings.Contains(out.String(), "42") != want {
			t.Errorf("42 %s jobs show as:\n%s", state, &out)
		}
	}
}
