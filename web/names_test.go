package web

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/testkit/must"
)

func TestTemplatesNameStatesByTheirConstants(t *testing.T) {
	for _, name := range must.Get(fs.Glob(files, "templates/*.html")) {
		text := string(must.Get(files.ReadFile(name)))
		for _, state := range job.States() {
			if spelled := regexp.MustCompile(`("|state=|(dot|badge) )` + string(state) + `["&]`).FindString(text); spelled != "" {
				t.Errorf("%s has %s: use the constant, which has a capital and no quotes", name, spelled)
			}
		}
	}
}

func TestEveryClassWithAToneStillNamesSomething(t *testing.T) {
	known := []string{"ok", "notice", "warning", "problem", "accent", "teal"}
	for _, state := range job.States() {
		known = append(known, string(state))
	}
	for _, ending := range []job.Ending{job.EndFailed, job.EndCrashed, job.EndInterrupted, job.EndDisplaced} {
		known = append(known, string(ending))
	}
	known = append(known, string(job.Pause))
	rules := regexp.MustCompile(`(?m)^\.(.*) \{ --tone:`).FindAllStringSubmatch(string(must.Get(files.ReadFile("assets/base.css"))), -1)
	if rules == nil {
		t.Fatal("base.css sets no tone")
	}
	for _, rule := range rules {
		for class := range strings.SplitSeq(rule[1], ", .") {
			if !slices.Contains(known, class) {
				t.Errorf("base.css gives a tone to .%s, which is no state or event", class)
			}
		}
	}
}
