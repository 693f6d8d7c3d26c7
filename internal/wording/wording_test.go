package wording

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func TestEveryActionHasOneVerbAndARowInTheManual(t *testing.T) {
	offered := map[admin.Action]bool{}
	for _, state := range admin.States() {
		for _, action := range admin.ActionsFor(state) {
			offered[action] = true
		}
	}
	manual := string(must.Get(os.ReadFile("../../docs/cli.md")))
	for action := range offered {
		if v := VerbOf(action); v.Help == "" || v.Button == "" || v.Past == "" {
			t.Errorf("%s needs an entry in Verbs, with Help, Button and Past", action)
		}
		if !strings.Contains(manual, "\n| `"+string(action)+"` |") {
			t.Errorf("%s needs a row in the table of actions in docs/cli.md", action)
		}
	}
	if len(Verbs) > len(offered) {
		t.Errorf("Verbs has %d entries for the %d actions that admin offers", len(Verbs), len(offered))
	}
}

func TestFiguresAreShortAndNeverMislead(t *testing.T) {
	step := progress.Step{TimeLeft: 200 * time.Millisecond}
	for _, c := range [][2]string{
		{Percent(0), "0%"}, {Percent(0.00001), "<0.1%"}, {Percent(0.017), "1.7%"}, {Percent(0.9999), "99%"}, {Percent(1), "100%"},
		{PercentDone(step), ""}, {PercentDone(progress.Step{Finished: true}), "100%"},
		{TimeLeft(worker.Running, step), "1s"}, {TimeLeft(worker.Paused, step), ""}, {TimeLeft(worker.Running, progress.Step{}), ""},
		{When(time.Now().Add(-time.Hour)), "1h ago"},
		{Count(int64(1234567)), "1,234,567"}, {Plural(1, "crash"), "1 crash"}, {Plural(2, "crash"), "2 crashes"},
		{Clip("社員\nx", 3), "社員\n…"}, {Clip("ab", 2), "ab"}, {ClipLine("a\nb", 9), "a…"}, {ClipLine("abc", 2), "ab…"},
		{VerbOf(admin.Pause).Done(), "Paused"}, {VerbOf(admin.Skip).Done(), "Skipped a unit"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
