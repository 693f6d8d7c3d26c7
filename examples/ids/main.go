// Ids runs a hand-written loop that records processed IDs, and replaces its worker every 100 ms.
//
//	go run ./examples/ids
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	embedded, err := miniredis.Run()
	if err != nil {
		return err
	}
	defer embedded.Close()
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	if err != nil {
		return err
	}
	defer client.Close()

	calls := 0
	w := worker.New(client, worker.Config{})
	Recalculate.Handle(w, Payroll{
		Employees: func(context.Context, string) ([]int64, error) { return shuffled(400), nil },
		Recalculate: func(context.Context, int64) error {
			calls++
			time.Sleep(time.Millisecond)
			return nil
		},
	}.Handle)
	id, err := Recalculate.Enqueue(ctx, client, RecalculateArgs{Company: "acme"})
	if err != nil {
		return err
	}
	for {
		untilDeploy, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		err := w.Run(untilDeploy)
		cancel()
		if err != nil {
			return err
		}
		report, err := progress.Read(ctx, client, id)
		if err != nil {
			return err
		}
		fmt.Printf("%-9s %3d of %d employees, in %d calls\n", report.State, report.Done, report.Current().Total, calls)
		if report.State.Ended() {
			return nil
		}
	}
}

func shuffled(n int) (ids []int64) {
	for _, i := range rand.Perm(n) {
		ids = append(ids, int64(1001+i))
	}
	return ids
}
