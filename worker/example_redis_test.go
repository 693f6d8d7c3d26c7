package worker_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/baton/baton/worker"
)

func ExampleWaitForReplicas() {
	ctx, url := context.Background(), os.Getenv("REDIS_URL")
	client, err := worker.Connect(ctx, url, worker.WaitForReplicas(1, time.Second))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}
