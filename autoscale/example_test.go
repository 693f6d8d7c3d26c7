package autoscale_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/worker"
)

func ExampleEstimate() {
	need := autoscale.Estimate(autoscale.Demand{
		Slots: 10,
		Queues: []autoscale.Queue{{
			Within: 30 * time.Second,
			Kinds:  []autoscale.Kind{{Waiting: 7500, Mean: 300 * time.Millisecond}},
		}},
	})
	fmt.Println(need.Reason)
	fmt.Println(need.Replicas)
	// Output:
	// 7500 waiting (2250.0 s of work) and 0 running: 75 slots needed, at 10 a replica
	// 8
}

func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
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
	imports := worker.Define[int]("employees.import", worker.Queue("imports"))
	if _, err := imports.EnqueueMany(ctx, client, make([]int, 2000)); err != nil {
		log.Fatal(err)
	}
	resize := func(_ context.Context, replicas int) error {
		fmt.Println("replicas:", replicas)
		stop()
		return nil
	}

	controller, err := autoscale.New(client, autoscale.TargetFunc(resize), autoscale.Config{
		Queues: map[string]time.Duration{"imports": 2 * time.Minute},
		Max:    40,
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := controller.Run(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: replicas: 3
}
