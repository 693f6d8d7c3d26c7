package testutil_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type RefundArgs struct{ Cents int }

var Refund = worker.Define[RefundArgs]("refund")

type Approval struct {
	Yes  bool   `json:"yes"`
	Note string `json:"note,omitzero"`
}

func (b *Bank) Refund(ctx context.Context, job *worker.Job[RefundArgs]) error {
	approval, err := iteration.Await[Approval](ctx, job, "approve", 48*time.Hour)
	if errors.Is(err, iteration.ErrDeadline) {
		return worker.SetResult(job, "nobody answered")
	}
	if err != nil {
		return err // also how the job waits
	}
	if !approval.Yes {
		return worker.SetResult(job, "declined")
	}
	if err := iteration.Sleep(ctx, job, "cool off", time.Hour); err != nil {
		return err
	}
	return iteration.Do(ctx, job, "pay", func(ctx context.Context) error {
		return b.Charge(iteration.Key(ctx), -job.Args.Cents)
	})
}

func TestARefundIsPaidAnHourAfterItsApproval(t *testing.T) {
	env, bank := testutil.New(t), new(Bank)
	bank.Reset()
	Refund.Handle(env.Worker, bank.Refund)
	id := must.Get(Refund.Enqueue(t.Context(), env.Client, RefundArgs{Cents: 500}))

	env.Drain()
	env.ExpectAwaits(id, "approve")
	env.Signal(id, "approve", Approval{Yes: true})
	env.Drain()
	env.Expect(id, worker.Scheduled, 0, 0) // it sleeps
	env.Advance(time.Hour)
	env.Drain()
	if bank.Cents != -500 {
		t.Errorf("charged %d cents", bank.Cents)
	}
}

func TestARefundThatNobodyApprovesLapses(t *testing.T) {
	env, bank := testutil.New(t), new(Bank)
	Refund.Handle(env.Worker, bank.Refund)
	id := must.Get(Refund.Enqueue(t.Context(), env.Client, RefundArgs{Cents: 500}))
	env.Drain()
	env.Advance(48 * time.Hour)
	env.Drain()
	if result := must.Get(worker.ResultOf[string](env.Status(id))); result != "nobody answered" {
		t.Error(result)
	}
}
