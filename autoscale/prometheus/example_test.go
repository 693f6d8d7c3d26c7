package prometheus_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/baton/baton/autoscale"
	gauge "github.com/baton/baton/autoscale/prometheus"
	"github.com/baton/baton/worker"
)

func ExampleNewCollector() {
	ctx := context.Background()
	redis, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer redis.Close()
	client, err := worker.Connect(ctx, "redis://"+redis.Addr())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	controller, err := autoscale.New(client, nil, autoscale.Config{Min: 2})
	if err != nil {
		log.Fatal(err)
	}

	registry := prometheus.NewRegistry()
	registry.MustRegister(gauge.NewCollector(controller))

	if _, err := controller.Once(ctx); err != nil { // a program would call Run
		log.Fatal(err)
	}
	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(families[0].GetName(), families[0].GetMetric()[0].GetGauge().GetValue())
	// Output: baton_desired_replicas 2
}
