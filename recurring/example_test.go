package recurring_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/baton/baton/recurring"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

type ReportArgs struct {
	Company string `json:"company"`
}

var Report = worker.Define[ReportArgs]("reports.build")

func ExampleScheduler() {
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://localhost:6379")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	w := worker.New(client, worker.Config{})
	Report.Handle(w, func(_ context.Context, job *worker.Job[ReportArgs]) error {
		if tick, ok := recurring.TickOf(job); ok {
			log.Println("the report for", tick.Time.Format(time.DateOnly))
		}
		return nil
	})

	tasks, err := recurring.Load("recurring.yml")
	if err != nil {
		log.Fatal(err)
	}
	w.Add(recurring.Scheduler{Name: "billing", Tasks: tasks})
	if err := w.Run(signals.Watch(ctx)); err != nil {
		log.Fatal(err)
	}
}

func ExamplePut() {
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://localhost:6379")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	err = recurring.Put(ctx, client, recurring.Task{
		Key:      "report:acme",
		Kind:     Report.Name(),
		Args:     ReportArgs{Company: "acme"},
		Schedule: "every monday at 8am",
		TimeZone: "America/Chicago",
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleParseSchedule() {
	schedule, err := recurring.ParseSchedule("every day at 2:30am", "America/Los_Angeles")
	if err != nil {
		log.Fatal(err)
	}
	at := time.Date(2025, time.March, 8, 0, 0, 0, 0, time.UTC)
	for range 3 {
		at = schedule.Next(at)
		fmt.Println(at.Format(time.RFC3339))
	}
	// Output:
	// 2025-03-08T02:30:00-08:00
	// 2025-03-09T03:00:00-07:00
	// 2025-03-10T02:30:00-07:00
}

func ExampleParse() {
	_, err := recurring.Parse("recurring.yml", []byte(`leap:
  kind: reports.build
  schedule: 0 0 30 2 *`))
	fmt.Println(err)
	// Output: recurring.yml:3: task "leap": schedule "0 0 30 2 *": that date never comes
}
