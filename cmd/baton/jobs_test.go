package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type noteArgs struct {
	Text  string `json:"text"`
	Token string `json:"token"`
	Fail  bool   `json:"fail"`
}

// notesFleet points the commands at a Redis with one kind, whose jobs repeat their text in every error.
func notesFleet(t *testing.T) *testutil.Env {
	addr := miniredis.RunT(t).Addr()
	t.Setenv("REDIS_URL", "redis://"+addr)
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = rdb.Close() })
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: slog.New(slog.DiscardHandler)}))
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
	says(t, "doctor", exitFailure, "no worker handles note")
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
		if page = (admin.Page{}); json.Unmarshal([]byte(text), &page) != nil || len(page.Jobs) != want {
			t.Errorf("got %s, want %d jobs", text, want)
		}
	}
	says(t, "jobs delete --tag acme --yes", 0, "deleted 1 job")
	says(t, "jobs show "+good, exitFailure, "no such job")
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
		if got, err := readArguments(strings.NewReader(file), "-"); string(got) != `{"text":"Zoë"}` {
			t.Errorf("%q gave %s, %v", file, got, err)
		}
	}
	for _, file := range []string{"", "\"Zo\xeb\"", strings.Repeat(" ", 9<<20) + "{}"} {
		if got, err := readArguments(strings.NewReader(file), "-"); err == nil {
			t.Errorf("%.20q gave %s", file, got)
		}
	}
}

func TestDoctorJudgesTheServersSettings(t *testing.T) {
	for policy, want := range map[string]struct {
		code int
		text string
	}{
		"noeviction":   {0, "never evicts"},
		"volatile-lru": {0, "warning eviction"},
		"allkeys-lru":  {exitFailure, "problem eviction"},
	} {
		says(t, "doctor --redis "+redistest.Real(t, "--maxmemory-policy", policy).URL(), want.code, want.text)
	}
}
