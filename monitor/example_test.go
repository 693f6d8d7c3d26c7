package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/monitor"
	"github.com/baton/baton/worker"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	ctx, stop := context.WithCancel(context.Background())
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	check(err)
	defer client.Close()

	w, charge := worker.New(client, worker.Config{Logger: slog.New(slog.DiscardHandler)}), worker.Define[int]("charge")
	charge.Handle(w, func(context.Context, *worker.Job[int]) error { return worker.Permanent(errors.New("declined")) })
	_, err = charge.Enqueue(ctx, client, 100)
	check(err)

	w.Add(monitor.Monitor{Every: 10 * time.Millisecond, Notifiers: []monitor.Notifier{
		monitor.NotifierFunc(func(_ context.Context, alert monitor.Alert) error {
			fmt.Println(alert)
			stop()
			return nil
		}),
	}})
	check(w.Run(ctx))
	// Output: dead_jobs: charge in queue default has 1 dead job
}

func ExampleMonitor() {
	var w *worker.Worker

	w.Add(monitor.Monitor{
		Rules: append(monitor.DefaultRules(),
			monitor.Rule{When: monitor.RunTime, Kind: "employees.import", LongerThan: time.Hour}),
		Notifiers: []monitor.Notifier{monitor.Slack(os.Getenv("SLACK_WEBHOOK_URL"))},
	})
	http.Handle("GET /livez", monitor.Liveness(w))
	http.Handle("GET /readyz", monitor.Readiness(w))
}
