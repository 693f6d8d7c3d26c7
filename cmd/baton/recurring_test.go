package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

func TestRecurringNextPrintsTimesStrictlyAfterFrom(t *testing.T) {
	got := baton(t, "recurring", "next", "--tz", "America/Los_Angeles", "--from", "2025-03-08T02:00:00-08:00", "-n", "2", "0 2 * * *")
	if want := (outcome{stdout: "2025-03-09T03:00:00-07:00\n2025-03-10T02:00:00-07:00\n"}); got != want {
		t.Errorf("got %+v", got)
	}
	if got := baton(t, "recurring", "next", "0 0 30 2 *"); got.code != exitFailure || !strings.Contains(got.stderr, "never comes") {
		t.Errorf("got %+v", got)
	}
}

func TestRecurringCheckReportsTheLineAtFault(t *testing.T) {
	if got := baton(t, "recurring", "check", "../../recurring/testdata/recurring.yml"); got.code != 0 || !strings.Contains(got.stdout, "ok, 2 tasks") {
		t.Errorf("got %+v", got)
	}
	path := filepath.Join(t.TempDir(), "recurring.yml")
	if err := os.WriteFile(path, []byte("a:\n  kind: k\n  schedule: every blue moon\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := baton(t, "recurring", "check", path); got.code != exitFailure || !strings.Contains(got.stderr, path+":3:") {
		t.Errorf("got %+v", got)
	}
}

func TestRecurringTasksAreListedPausedResumedAndRemoved(t *testing.T) {
	rdb := redistest.Mini(t)
	t.Setenv("REDIS_URL", "redis://"+rdb.Options().Addr)
	client, err := worker.NewClient(rdb)
	if err == nil {
		err = recurring.Put(t.Context(), client, recurring.Task{Key: "a", Kind: "k", Args: "hunter2", Schedule: "every day at noon"})
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		line   string
		code   int
		stdout string
	}{
		{"list", 0, "T12:00:00Z"},
		{"pause missing a", exitFailure, "paused a\n"},
		{"list --json", 0, `"paused":true`},
		{"resume a --json", 0, `{"resumed":["a"]}`},
		{"list --json", 0, `"paused":false`},
		{"run a", exitFailure, ""}, // no worker has published its kind
		{"remove a", 0, "removed a\n"},
		{"list --json", 0, "[]\n"},
	} {
		got := baton(t, strings.Fields("recurring "+step.line)...)
		if got.code != step.code || !strings.Contains(got.stdout, step.stdout) || strings.Contains(got.stdout, "hunter2") {
			t.Fatalf("recurring %s = %+v, want %+v", step.line, got, step)
		}
	}
}
