package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/worker"
)

// backlog is a Redis with jobs that need 5 replicas of 10 slots, given backlogFlags.
func backlog(t *testing.T) (server *miniredis.Miniredis, url string) {
	t.Helper()
	server = miniredis.RunT(t)
	url = "redis://" + server.Addr()
	client, err := worker.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := worker.Define[int]("scaled", worker.Queue("imports")).EnqueueMany(t.Context(), client, make([]int, 45)); err != nil {
		t.Fatal(err)
	}
	return server, url
}

const backlogFlags = "scale run --queue imports=30s --assume 1m --redis "

func TestScaleRunOnceGivesTheCountToACommand(t *testing.T) {
	if _, err := exec.LookPath("test"); err != nil {
		t.Skip(err)
	}
	_, url := backlog(t)
	for _, step := range []struct {
		flags string
		code  int
		text  string
	}{
		{"--dry-run -- test 0 -eq", 0, "0 -> 5: 45 waiting"},
		{"-- test 4 -eq", exitFailure, "scaling from 0 to 5 replicas: test: exit status 1"},
		{"--json -- test {replicas} -eq 5", 0, `"from":0,"replicas":5`},
		{"--dry-run", 0, "5 still booting\n5\n"},
		{"--dry-run --queue improts", exitFailure, `unknown queue "improts"`},
		{"--dry-run --queue imports=0", exitUsage, "above zero"},
		{"--dry-run --queue imports=30", exitUsage, "as in imports=30s"},
		{"--dry-run --within 0", exitUsage, "--within is 0s"},
		{"--dry-run --min 9 --max 3", exitUsage, "--min 9 is above --max 3"},
		{"-- no-such-kubectl", exitFailure, "no-such-kubectl"},
		{"", exitUsage, "give a command"},
	} {
		got := baton(t, strings.Fields(backlogFlags+url+" --once "+step.flags)...)
		if got.code != step.code || !strings.Contains(got.stdout+got.stderr, step.text) {
			t.Errorf("%s: got %+v, want %+v", step.flags, got, step)
		}
	}
}

func TestScaleRunServesTheCountUntilRedisIsUnreachable(t *testing.T) {
	server, url := backlog(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	logs, log := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer log.Close()
		exited <- execute(ctx, strings.Fields(backlogFlags+url+"?max_retries=-1 --interval 1h --listen 127.0.0.1:0"), nil, io.Discard, log)
	}()
	var base string
	for lines := bufio.NewScanner(logs); lines.Scan() && !strings.Contains(lines.Text(), "replicas=5"); {
		_, base, _ = strings.Cut(lines.Text(), " at ")
	}

	expect := func(path string, status int, text string) {
		t.Helper()
		response, err := http.Get(base + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		if response.StatusCode != status || !strings.Contains(string(body), text) {
			t.Errorf("%s: got %s %s, want %d with %s", path, response.Status, body, status, text)
		}
	}
	expect("/scale", http.StatusOK, `"replicas":5`)
	expect("/metrics", http.StatusOK, "\nbaton_desired_replicas{pool=\"default\"} 5\n")
	server.Close()
	expect("/scale", http.StatusServiceUnavailable, `{"error":`)
	expect("/metrics", http.StatusInternalServerError, "redis")
	cancel()
	if code := <-exited; code != 0 {
		t.Errorf("exited with %d", code)
	}
}
