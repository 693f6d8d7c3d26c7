//go:build unix

package supervisor

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/signals"
)

// TestMain lets the test binary play a worker, or a supervisor of workers.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "worker":
		playWorker(os.Args[2])
	case "patient":
		ctx := signals.Watch(context.Background())
		fmt.Println("up", os.Getpid())
		<-ctx.Done()
		fmt.Println("term", os.Getpid())
		<-signals.Forced(ctx)
		fmt.Println("forced", os.Getpid())
	case "supervisor":
		s, err := New(config(os.Stdout, time.Second, os.Args[2:]), 2)
		if err != nil {
			panic(err)
		}
		s.Run(context.Background())
	default:
		goleak.VerifyTestMain(m)
	}
}

// playWorker prints "up PID", and "term PID" for each SIGTERM. Its argument is
// the number of them that it takes to stop, or a file whose presence breaks it.
func playWorker(arg string) {
	terms := make(chan os.Signal, 2)
	signal.Notify(terms, syscall.SIGTERM)
	if _, err := os.Stat(arg); err == nil {
		os.Exit(3)
	}
	fmt.Println("up", os.Getpid())
	n, _ := strconv.Atoi(arg)
	for range max(n, 1) {
		<-terms
		fmt.Println("term", os.Getpid())
	}
}

func worker(arg string) []string { return []string{os.Args[0], "worker", arg} }

// wrapped runs a command behind a shell that passes no signal on.
func wrapped(command []string) []string {
	return append([]string{"sh", "-c", `"$@"; exit`, "sh"}, command...)
}

func config(out io.Writer, grace time.Duration, command []string) Config {
	return Config{
		Command: command, Grace: grace, Settle: 50 * time.Millisecond,
		Stdout: out, Stderr: out, Logger: slog.New(slog.NewTextHandler(out, nil)),
	}
}

// transcript is a pipe that workers and supervisor print to. It ends only when
// every process that holds it has gone.
type transcript struct {
	t     *testing.T
	w     *os.File
	lines *bufio.Scanner
}

func newTranscript(t *testing.T) *transcript {
	t.Parallel()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	if err := r.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return &transcript{t, w, bufio.NewScanner(r)}
}

// await skips to the next line that contains text.
func (tr *transcript) await(text string) string {
	tr.t.Helper()
	for tr.lines.Scan() {
		if line := tr.lines.Text(); strings.Contains(line, text) {
			return line
		}
	}
	tr.t.Fatalf("no line with %q: %v", text, tr.lines.Err())
	return ""
}

func (tr *transcript) pid(event string) int {
	tr.t.Helper()
	pid, _ := strconv.Atoi(strings.TrimPrefix(tr.await(event+" "), event+" "))
	if pid <= 0 {
		tr.t.Fatalf("no PID in %q", tr.lines.Text())
	}
	return pid
}

// rest waits for every process to go, and returns what they still printed.
func (tr *transcript) rest() string {
	tr.t.Helper()
	tr.w.Close()
	var rest strings.Builder
	for tr.lines.Scan() {
		fmt.Fprintln(&rest, tr.lines.Text())
	}
	if err := tr.lines.Err(); err != nil {
		tr.t.Fatalf("a process was left behind: %v", err)
	}
	return rest.String()
}

// run starts a supervisor. Calling stop waits for Run to return.
func run(t *testing.T, cfg Config, n int) (s *Supervisor, stop func()) {
	s, err := New(cfg, n)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { s.Run(ctx); close(done) }()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return s, stop
}

func TestScalesUpAndDownAndStopsEachWorkerOnce(t *testing.T) {
	tr := newTranscript(t)
	s, stop := run(t, config(tr.w, time.Minute, worker("1")), 1)
	first := tr.pid("up")
	_ = s.Scale(t.Context(), 3)
	added := []int{tr.pid("up"), tr.pid("up")}
	_ = s.Scale(t.Context(), 1)
	for range added {
		if pid := tr.pid("term"); !slices.Contains(added, pid) {
			t.Errorf("stopped %d, want one of the newest, %v", pid, added)
		}
	}
	stop()
	if rest := tr.rest(); strings.Count(rest, "term ") != 1 || !strings.Contains(rest, fmt.Sprint("term ", first)) {
		t.Errorf("want only %d to be left to stop:\n%s", first, rest)
	}
}

func TestRestartsACrashedWorker(t *testing.T) {
	tr := newTranscript(t)
	run(t, config(tr.w, time.Minute, worker("1")), 1)
	if err := syscall.Kill(tr.pid("up"), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	tr.await("signal: killed")
	tr.pid("up")
}

func TestBacksOffFromAWorkerThatKeepsFailing(t *testing.T) {
	tr := newTranscript(t)
	cfg := config(tr.w, time.Minute, worker(t.TempDir()))
	cfg.Settle = math.MaxInt64
	run(t, cfg, 1)
	for _, want := range []string{"backoff=100ms", "backoff=200ms", "backoff=400ms"} {
		if line := tr.await("exit status 3"); !strings.Contains(line, want) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
}

func TestReplacesWorkersOneByOne(t *testing.T) {
	tr := newTranscript(t)
	s, _ := run(t, config(tr.w, time.Minute, worker("1")), 2)
	old := []int{tr.pid("up"), tr.pid("up")}
	s.Replace()
	tr.await("replacing workers")
	for range 2 {
		if line := tr.await(`msg="worker st`); !strings.Contains(line, "worker started") {
			t.Fatalf("got %s, want a successor to start first", line)
		}
		line := tr.await(`msg="worker st`)
		old = slices.DeleteFunc(old, func(pid int) bool {
			return strings.Contains(line, fmt.Sprintf(`stopped" pid=%d `, pid))
		})
	}
	if len(old) > 0 {
		t.Errorf("%v were not replaced in turn", old)
	}
}

func TestABrokenBuildReplacesNoWorker(t *testing.T) {
	tr := newTranscript(t)
	broken := filepath.Join(t.TempDir(), "broken")
	cfg := config(tr.w, time.Minute, worker(broken))
	cfg.Settle = time.Hour
	s, _ := run(t, cfg, 1)
	old := tr.pid("up")
	if err := os.WriteFile(broken, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s.Replace()
	tr.await("the old ones stay")
	if err := syscall.Kill(old, 0); err != nil {
		t.Errorf("the old worker has gone: %v", err)
	}
}

func TestHurryMakesAWorkerSkipItsWait(t *testing.T) {
	patient := []string{os.Args[0], "patient"}
	for name, command := range map[string][]string{"alone": patient, "behind a shell": wrapped(patient)} {
		t.Run(name, func(t *testing.T) {
			tr := newTranscript(t)
			s, err := New(config(tr.w, math.MaxInt64, command), 1)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			var running sync.WaitGroup
			running.Go(func() { s.Run(ctx) })
			tr.pid("up")
			cancel()
			tr.pid("term")
			s.Hurry()
			tr.pid("forced")
			running.Wait()
		})
	}
}

func TestNumbersThatCannotWorkAreRefused(t *testing.T) {
	cfg := config(io.Discard, time.Second, worker("1"))
	s, _ := New(cfg, 0)
	for _, n := range []int{math.MinInt, -1, MaxProcesses + 1, math.MaxInt} {
		if _, err := New(cfg, n); err == nil || s.Scale(t.Context(), n) == nil {
			t.Errorf("%d workers were accepted", n)
		}
	}
	for _, cfg.Grace = range []time.Duration{math.MinInt64, 0} {
		if _, err := New(cfg, 1); err == nil {
			t.Errorf("a grace period of %v was accepted", cfg.Grace)
		}
	}
}

func TestLeavesNoProcessBehind(t *testing.T) {
	for name, command := range map[string][]string{
		"a worker that ignores SIGTERM": worker("99"),
		"a worker behind a shell":       wrapped(worker("1")),
		"both":                          wrapped(worker("99")),
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTranscript(t)
			_, stop := run(t, config(tr.w, 2*time.Second, command), 1)
			tr.pid("up")
			stop()
			if rest := tr.rest(); strings.Count(rest, "term ") != 1 {
				t.Errorf("want one SIGTERM before the end:\n%s", rest)
			}
		})
		t.Run(name+", when the supervisor is killed", func(t *testing.T) {
			tr := newTranscript(t)
			cmd := exec.Command(os.Args[0], append([]string{"supervisor"}, command...)...)
			cmd.Stdout = tr.w
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
			for started, up := 0, 0; started < 2 || up < 2; {
				if strings.HasPrefix(tr.await(""), "up ") {
					up++
				} else {
					started++
				}
			}
			_ = cmd.Process.Kill()
			if rest := tr.rest(); strings.Count(rest, "term ") != 2 {
				t.Errorf("want one SIGTERM for each worker before the end:\n%s", rest)
			}
		})
	}
}

func TestAMissingProgramIsAnError(t *testing.T) {
	if _, err := New(Config{Command: []string{"./no-such-worker"}}, 1); err == nil || !strings.Contains(err.Error(), "no-such-worker") {
		t.Errorf("got %v", err)
	}
}
