//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
)

// An edit replaces text in one of the scripts.
type edit struct{ file, old, new string }

// build compiles the suite, which is its own workers too, with edits laid over the sources.
func build(t *testing.T, edits ...edit) (program string) {
	t.Helper()
	redistest.Real(t).Close() // skips if there is none
	dir, overlay := t.TempDir(), map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs("../../internal/" + e.file)
		testenv.Check(t, err)
		text, err := os.ReadFile(original)
		testenv.Check(t, err)
		if !strings.Contains(string(text), e.old) {
			t.Fatalf("%s no longer has %q", e.file, e.old)
		}
		overlay[original] = filepath.Join(dir, filepath.Base(e.file))
		testenv.Check(t, os.WriteFile(overlay[original], []byte(strings.ReplaceAll(string(text), e.old, e.new)), 0o600))
	}
	list, err := json.Marshal(map[string]any{"Replace": overlay})
	testenv.Check(t, err)
	program = filepath.Join(dir, "chaos")
	testenv.Check(t, os.WriteFile(program+".json", list, 0o600))
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-overlay", program+".json", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}

func TestShortRoundKeepsEveryPromise(t *testing.T) {
	program := build(t)
	for _, topology := range []string{"single", "sentinel", "cluster"} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			output, err := exec.Command(program, "-for", "20s", "-topology", topology).CombinedOutput()
			if t.Logf("\n%s", output); err != nil || !strings.HasSuffix(string(output), "violations: 0\n") {
				t.Errorf("the round failed: %v", err)
			}
		})
	}
}

func TestSuiteCatchesAMissingSafeguard(t *testing.T) {
	for name, c := range map[string]struct {
		edits []edit
		want  string
	}{
		"fencing": {[]edit{
			{"saved/commit.lua", "holder ~= commit.claim", "holder == ''"},
			{"queue/lib/outcomes.lua", "elseif claim == report.claim", "elseif claim ~= ''"},
		}, "promise [245]|limits"},
		"the guard against repeats": {[]edit{
			{"script/lib/streams.lua", "local step = seq - last_seq", "local step = 1"},
		}, "promise [25]|limits"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := build(t, c.edits...)
			// A fault has to strike at the wrong moment, so one short round may miss it.
			for _, seed := range []string{"1", "2", "3", "4", "5", "6"} {
				round := exec.Command(program, "-for", "20s", "-drain", "20s", "-seed", seed)
				round.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
				output, err := round.CombinedOutput()
				if err != nil && round.ProcessState.ExitCode() != 1 {
					t.Fatalf("seed %s could not be run: %v\n%s", seed, err, output)
				}
				if regexp.MustCompile("VIOLATION (" + c.want + ")").Match(output) {
					t.Logf("seed %s:\n%s", seed, output)
					return
				}
				t.Logf("seed %s missed it (%v):\n%s", seed, err, output)
			}
			t.Error("six rounds found no violation")
		})
	}
}
