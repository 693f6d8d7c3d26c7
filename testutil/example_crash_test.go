package testutil_test

import (
	"context"
	"testing"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type OrderArgs struct{ Cents int }

var Order = worker.Define[OrderArgs]("order")

// A Bank ignores a charge whose key it has seen.
type Bank struct {
	Cents int
	keys  map[string]bool
}

func (b *Bank) Reset() { *b = Bank{keys: map[string]bool{}} }

func (b *Bank) Charge(key string, cents int) error {
	if !b.keys[key] {
		b.Cents += cents
	}
	b.keys[key] = true
	return nil
}

func TestACardIsChargedOnce(t *testing.T) {
	env, bank := testutil.New(t), new(Bank)
	Order.Handle(env.Worker, func(ctx context.Context, job *worker.Job[OrderArgs]) error {
		return iteration.Do(ctx, job, "charge", func(ctx context.Context) error {
			return bank.Charge(iteration.Key(ctx), job.Args.Cents)
		})
	})
	env.EveryCrash(
		bank.Reset,
		func() (string, error) { return Order.Enqueue(t.Context(), env.Client, OrderArgs{Cents: 500}) },
		func(id string) {
			if bank.Cents != 500 {
				t.Errorf("charged %d cents", bank.Cents)
			}
		},
	)
}
