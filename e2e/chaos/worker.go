package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

const (
	workerVariable = "BATON_CHAOS_WORKER"
	workerReady    = "the worker is starting"
	workerStopped  = "the worker has stopped"
)

type workerConfig struct {
	Name, Dir  string
	Route      route
	StoreFault string // while this file exists, the bucket fails
	Durable    bool   // its commits wait for a replica
}

// work is the main function of a worker process.
func work(text string) error {
	var config workerConfig
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return err
	}
	j, err := openJournal(config.Dir, config.Name)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(config.Dir, config.Name+".log"))
	if err != nil {
		return err
	}
	rdb := config.Route.client()
	rdb.AddHook(&wiretap{journal: j})
	var options []worker.ClientOption
	if config.Durable {
		options = append(options, worker.WaitForReplicas(1, 500*time.Millisecond))
	}
	client, err := worker.NewClient(rdb, options...)
	if err != nil {
		return err
	}
	w := worker.New(client, worker.Config{
		Name: config.Name, Concurrency: 12, Lease: lease, Grace: grace, Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	w.Add(recurring.Scheduler{})
	fail := storeFault(config.StoreFault, j)
	handlers{j, testutil.FaultyBucket{Bucket: bucketIn(config.Dir), Before: fail, After: fail}}.addTo(w)

	ctx := signals.Watch(context.Background())
	fmt.Println(workerReady)
	for bridge.Store(client).Open(ctx) != nil && rest(ctx, 100*time.Millisecond) { // as a supervisor would retry
	}
	if err := w.Run(ctx); err != nil {
		return err
	}
	fmt.Println(workerStopped)
	return nil
}

var errStore = errors.New("injected: the store failed")

func storeFault(file string, j *journal) func(context.Context, testutil.BucketCall) error {
	return func(context.Context, testutil.BucketCall) error {
		if _, err := os.Stat(file); err != nil || rand.IntN(2) == 0 {
			return nil //nolint:nilerr // no file, no fault
		}
		j.add(event{What: storeError})
		return errStore
	}
}
