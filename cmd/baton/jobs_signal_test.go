package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

func TestAJobShowsTheSignalThatItAwaitsAndIsSentIt(t *testing.T) {
	type answer struct {
		Yes bool `json:"yes"`
	}
	env := emptyFleet(t)
	worker.Define[noteArgs]("ask").Handle(env.Worker, func(ctx context.Context, job *worker.Job[noteArgs]) error {
		first, err := iteration.Await[answer](ctx, job, "confirm", time.Hour)
		if err != nil {
			return err
		}
		second, err := iteration.Await[int](ctx, job, "amount", time.Hour)
		if err != nil {
			return err
		}
		return worker.SetResult(job, []any{first.Yes, second})
	})
	env.Drain()
	id := says(t, "enqueue ask", 0, "")
	send := "jobs signal " + id + " "
	says(t, send+`confirm {"yes":true}`, exitFailure, "is ready, and awaits no signal")
	env.Drain()

	says(t, "jobs list", 0, "awaits the signal “confirm”")
	if shown := says(t, "jobs show "+id, 0, "baton "+send+`confirm '{"yes":false}'`); !strings.Contains(shown, "Deadline") {
		t.Errorf("it shows no deadline:\n%s", shown)
	}
	says(t, send+"confirm", exitUsage, "3 arg")
	says(t, send+`confrim {"yes":true}`, exitFailure, `awaits "confirm", not "confrim"`)
	says(t, send+"confirm {yes:true}", exitFailure, "not JSON")
	says(t, send+`confirm {"yes":1}`, exitFailure, `a value like {"yes":false}`)
	says(t, send+"amount 7 --early", 0, "sent amount")
	says(t, send+`confirm {"yes":true}`, 0, "sent confirm to "+id)
	env.Drain()
	says(t, "jobs show "+id, 0, "Result [true,7]")
	says(t, "jobs show "+id, 0, "signal "+actor()+" - confirm")
	says(t, send+"other 1", exitFailure, "it is completed")
}

func TestChildrenAreListedWithTheirItems(t *testing.T) {
	env := emptyFleet(t)
	part := worker.Define[noteArgs]("part", worker.Secret("token"))
	worker.Define[noteArgs]("whole").Handle(env.Worker, func(ctx context.Context, job *worker.Job[noteArgs]) error {
		_, err := iteration.FanOut(ctx, job, "parts", iteration.Slice([]string{"north", "south"}), func(_ context.Context, text string) (worker.Child, error) {
			return part.Child(noteArgs{Text: text, Token: "hunter2"}), nil
		})
		return err
	})
	env.Drain()
	id := says(t, "enqueue whole", 0, "")
	env.Drain()
	says(t, "jobs show "+id, 0, `ready 2 {"text":"south","token":"[secret]"}`)
	says(t, "jobs show "+id, 0, "Waits for its children: 2 have not ended")
}
