package worker_test

import (
	"context"
	"log"

	"github.com/baton/baton/worker"
)

type ReportArgs struct {
	Company string `json:"company"`
	Month   string `json:"month"`
}

var Report = worker.Define[ReportArgs]("report", worker.Tenant("company"))

func ExampleTenant() {
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://localhost:6379")
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	// While both have jobs waiting, acme starts three for each one of a tenant with no weight.
	_, err = Report.Enqueue(ctx, client, ReportArgs{Company: "acme", Month: "2026-12"}, worker.Weight(3))
	if err != nil {
		log.Print(err)
	}
}
