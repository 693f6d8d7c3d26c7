package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
