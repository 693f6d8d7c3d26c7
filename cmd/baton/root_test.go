package main

import (
	"strings"
	"testing"
)

type outcome struct {
	code           int
	stdout, stderr string
}

// baton runs a command line in this process.
func baton(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := execute(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func TestExitCodeTellsUsageFromFailure(t *testing.T) {
	for line, want := range map[string]struct {
		code  int
		cause string
	}{
		"recurrin":                    {exitUsage, "did you mean recurring?"},
		"recurring nope":              {exitUsage, `unknown command "nope"`},
		"recurring next":              {exitUsage, "baton recurring next --help"},
		"recurring next --no @daily":  {exitUsage, "unknown flag: --no"},
		"recurring next -n 0 @daily":  {exitUsage, "-n"},
		"recurring check missing.yml": {exitFailure, "missing.yml"},
	} {
		got := baton(t, strings.Fields(line)...)
		if got.code != want.code || got.stdout != "" || !strings.Contains(got.stderr, want.cause) || strings.Contains(got.stderr, "Usage:") {
			t.Errorf("baton %s = %+v, want %+v", line, got, want)
		}
	}
}

func TestVersionIsShown(t *testing.T) {
	if got := baton(t, "--version"); got.code != 0 || !strings.HasPrefix(got.stdout, "baton version ") {
		t.Errorf("got %+v", got)
	}
}

func TestNoArgumentsShowsHelp(t *testing.T) {
	if got := baton(t); got.code != 0 || !strings.Contains(got.stdout, "recurring") {
		t.Errorf("got %+v", got)
	}
}
