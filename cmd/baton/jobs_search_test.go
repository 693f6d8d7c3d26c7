package main

import (
	"context"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

func TestSearchReadsAsInTheDashboardAndCountsBeforeItActs(t *testing.T) {
	env := notesFleet(t)
	failed := says(t, `enqueue note {"text":"503","fail":true} --tag Acme`, 0, "")
	other := says(t, `enqueue note {"text":"15030","fail":true}`, 0, "")
	env.Drain()
	for _, search := range []string{"503", "error: 503", "note text: 503", "tag: acme"} {
		if got := baton(t, "jobs", "list", "--search", search).stdout; !strings.Contains(got, failed) || strings.Contains(got, other) {
			t.Errorf("%s found:\n%s", search, got)
		}
	}
	says(t, "jobs list --tag acme", 0, "use --search 'tag: acme'")
	says(t, "jobs delete --search 503", exitUsage, "1 job matches")
}

func TestPausingARunningJobSaysThatItGoesOn(t *testing.T) {
	env := emptyFleet(t)
	kind := worker.Define[int]("slow")
	kind.Handle(env.Worker, func(_ context.Context, job *worker.Job[int]) error {
		says(t, "jobs pause "+job.ID, 0, "goes on until its next boundary")
		says(t, "jobs cancel --kind slow --yes", 0, "goes on until its next boundary")
		return nil
	})
	id := must.Get(kind.Enqueue(t.Context(), env.Client, 1))
	if got := baton(t, "jobs", "pause", id); got.stderr != "" {
		t.Errorf("of a job that was ready it said %q", got.stderr)
	}
	says(t, "jobs resume "+id, 0, "resumed 1 job")
	env.Drain()
	env.Expect(id, worker.Completed, 0, 0)
}
