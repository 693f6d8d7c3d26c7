package autoscale

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCommandIsGivenTheCountAndReportsItsOutput(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	const script = `test "$*" = "$0" || { echo "got $*" >&2; exit 4; }`
	for want, args := range map[string][]string{
		"worker 7":            {"worker"},
		"--replicas=7 worker": {"--replicas={replicas}", "worker"},
		"$(exit 1); * 7":      {"$(exit 1); *"},
	} {
		target := Command("sh", append([]string{"-c", script, want}, args...)...)
		if err := target.Scale(t.Context(), 7); err != nil {
			t.Errorf("%q: %v", args, err)
		}
		if err := target.Scale(t.Context(), 8); err == nil || !strings.Contains(err.Error(), "exit status 4: got ") {
			t.Errorf("%q with another count: got %v", args, err)
		}
	}
}
