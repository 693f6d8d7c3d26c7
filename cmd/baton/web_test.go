package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/redistest"
)

// serving runs a command that serves the dashboard until the test ends, and returns its address.
func serving(t *testing.T, args ...string) string {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	out, stdout := io.Pipe()
	var stderr strings.Builder
	code := make(chan int, 1)
	go func() {
		defer stdout.Close()
		code <- execute(ctx, append(args, "--listen", "127.0.0.1:0"), nil, stdout, &stderr)
	}()
	t.Cleanup(func() {
		stop()
		if <-code != 0 {
			t.Errorf("baton %s failed: %s", args[0], &stderr)
		}
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line[strings.Index(line, "http://"):])
}

func visit(t *testing.T, url string, change func(*http.Request)) (int, string) {
	t.Helper()
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	r.Close = true
	if change != nil {
		change(r)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestWebRefusesOtherAddressesWithoutAPassword(t *testing.T) {
	t.Setenv(passwordVariable, "")
	for addr, cause := range map[string]string{":0": passwordVariable, "0.0.0.0:0": passwordVariable, "[::]:0": passwordVariable, "": passwordVariable, "7117": "HOST:PORT"} {
		if got := baton(t, "web", "--listen", addr); got.code != exitUsage || !strings.Contains(got.stderr, cause) {
			t.Errorf("--listen %q: got %+v", addr, got)
		}
	}
}

func TestWebChecksTheHostHeader(t *testing.T) {
	t.Setenv(passwordVariable, "")
	url := serving(t, "web", "--read-only", "--redis", "redis://"+redistest.Mini(t).Options().Addr)
	if status, body := visit(t, url, nil); status != http.StatusOK || !strings.Contains(body, "Read-only") {
		t.Errorf("got %d: %s", status, body)
	}
	if status, body := visit(t, url, func(r *http.Request) { r.Host = "rebound.example" }); status != http.StatusForbidden {
		t.Errorf("under another name, got %d: %s", status, body)
	}
}

func TestWebAsksForItsPassword(t *testing.T) {
	t.Setenv(passwordVariable, "swordfish")
	url := serving(t, "web", "--redis", "redis://"+redistest.Mini(t).Options().Addr)
	without, _ := visit(t, url, nil)
	with, _ := visit(t, url, func(r *http.Request) { r.Host = "jobs.example"; r.SetBasicAuth("ada", "swordfish") })
	if without != http.StatusUnauthorized || with != http.StatusOK {
		t.Errorf("got %d without it, and %d with it", without, with)
	}
}

func TestDemoFillsEveryPage(t *testing.T) {
	t.Setenv(passwordVariable, "")
	url := serving(t, "demo")
	deadline := time.Now().Add(time.Minute)
	for page, text := range map[string]string{
		"": "Checkpointing", "jobs?state=dead": "transfers.csv", "jobs?state=waiting": "payroll.run", "queues": "mail", "workers": "worker-2",
		"recurring": "morning-digest", "limits": "company=acme", "incidents": "Bad Gateway", "alerts": "Last checked", "scaling": "Latest changes",
		"tenants": "globex", "tenant?name=initech": "Awaits the signal",
	} {
		for {
			status, body := visit(t, url+page, nil)
			if strings.Contains(body, text) {
				break
			}
			if status != http.StatusOK || time.Now().After(deadline) {
				t.Fatalf("/%s never showed %q: %d %s", page, text, status, body)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}
