package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/worker"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, stdin *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err := errors.Join(err, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)); err != nil {
		t.Fatal(err)
	}
	stdin, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stdin.Close() })
	return keyboard, stdin
}

// A screen calls asked when a question appears on it.
type screen struct {
	strings.Builder
	asked func()
}

func (s *screen) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "[y/N]") {
		s.asked()
	}
	return s.Builder.Write(text)
}

// answers runs a command line at a terminal, and types what think returns.
func answers(t *testing.T, line string, think func() string, code int, texts ...string) {
	t.Helper()
	keyboard, stdin := openTerminal(t)
	out := &screen{asked: func() { fmt.Fprintln(keyboard, think()) }}
	got := execute(t.Context(), strings.Fields(line), stdin, out, out)
	for _, text := range texts {
		if got != code || !strings.Contains(out.String(), text) {
			t.Errorf("baton %s exited with %d and printed %q, want %d and %q", line, got, out, code, text)
		}
	}
}

func TestAYesAppliesToTheJobsThatWereCounted(t *testing.T) {
	env := notesFleet(t)
	dead := func() string {
		defer env.Drain()
		return says(t, `enqueue note {"text":"oops","fail":true}`, 0, "")
	}
	first := dead()
	answers(t, "jobs delete --search oops", func() string { return "n" }, exitFailure, "nothing was changed")
	var later string
	meanwhile := func() string {
		later = dead()
		return "y"
	}
	answers(t, "jobs delete --search oops", meanwhile, 0, first, "1 job matches", "deleted 1 job")
	if state := env.Status(later).State; state != worker.Dead {
		t.Errorf("the job that died later is %s", state)
	}
}

func TestAYesSkipsOnlyTheUnitThatWasShown(t *testing.T) {
	env, id := stuckImport(t)
	someoneElseSkips := func() string {
		says(t, "jobs skip "+id, 0, "skipped")
		env.Drain()
		return "y"
	}
	answers(t, "jobs skip "+id, someoneElseSkips, exitFailure, env.Status(id).FailedUnit, "nothing was skipped")
	env.Drain()
	env.Expect(id, worker.Dead, 119, 1)
	answers(t, "jobs skip "+id, func() string { return "y" }, 0, "skipped")
	env.Drain()
	env.Expect(id, worker.Completed, 198, 2)
}
