//go:build unix

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

// programVariable makes the test binary the suite, and so its workers too. Its value names a safeguard to remove, if any.
const programVariable = "BATON_CHAOS_PROGRAM"

func TestMain(m *testing.M) {
	missing, isProgram := os.LookupEnv(programVariable)
	if !isProgram {
		os.Exit(m.Run())
	}
	if missing != "" {
		hooks = append(hooks, &saboteur{edits: safeguards[missing].edits})
	}
	main()
}

// playWithout returns the output of a round, and whether it found a violation.
func playWithout(t *testing.T, safeguard string, args ...string) (output string, violated bool) {
	t.Helper()
	redistest.Real(t).Close() // skips if there is none
	round := exec.Command(must.Get(os.Executable()), args...)
	round.Env = append(os.Environ(), programVariable+"="+safeguard)
	if safeguard != "" {
		round.Env = append(round.Env, "TMPDIR="+t.TempDir()) // nobody needs the journals of this violation
	}
	text, err := round.CombinedOutput()
	t.Logf("%s:\n%s", args, text)
	if err != nil && round.ProcessState.ExitCode() != 1 {
		t.Fatalf("the round could not be run: %v", err)
	}
	return string(text), err != nil
}

func TestShortRoundKeepsEveryPromise(t *testing.T) {
	for _, topology := range []string{"single", "sentinel", "cluster"} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			output, violated := playWithout(t, "", "-for", "20s", "-topology", topology)
			if violated || !strings.HasSuffix(output, "violations: 0\n") {
				t.Error("the round failed")
			}
		})
	}
}

var safeguards = map[string]struct {
	edits map[string]string // that remove it from the scripts, by the pattern that each replaces
	want  string
}{
	"fencing":                   {map[string]string{`holder ~= \S+`: `holder == ''`, `claim == report\.claim`: `claim ~= ''`}, "promise [245]|limits"},
	"the guard against repeats": {map[string]string{`seq - last_seq`: `1`}, "promise [25]|limits"},
}

func TestSuiteCatchesAMissingSafeguard(t *testing.T) {
	for name, safeguard := range safeguards {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A fault has to strike at the wrong moment, so one short round may miss it.
			for _, seed := range []string{"1", "2", "3", "4", "5", "6"} {
				output, _ := playWithout(t, name, "-for", "20s", "-drain", "20s", "-seed", seed)
				if regexp.MustCompile("VIOLATION (" + safeguard.want + ")").MatchString(output) {
					return
				}
			}
			t.Error("six rounds found no violation")
		})
	}
}
