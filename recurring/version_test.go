package recurring

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/worker"
)

type fee struct {
	Amount int `json:"amount"`
}

// deploy gives the fleet a new worker, which handles a kind by noting the amounts.
func deploy[A any](f *fleet, kind *worker.Kind[A], amount func(A) int, amounts *[]int) {
	f.Worker = worker.New(f.Client, quiet)
	kind.Handle(f.Worker, func(_ context.Context, job *worker.Job[A]) error {
		*amounts = append(*amounts, amount(job.Args))
		return nil
	})
	f.Drain()
}

func feeTask(key string, amount int) Task {
	return Task{Key: key, Kind: "fee", Schedule: "@hourly", Args: fee{amount}}
}

func (f *fleet) fireNextHour(r *runner) {
	f.Advance(time.Hour)
	f.settle(r)
	f.Drain()
}

func TestATaskKeepsTheVersionThatItsArgumentsWereWrittenFor(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var cents []int
		amount := func(a fee) int { return a.Amount }
		deploy(f, worker.Define[fee]("fee"), amount, &cents)
		f.put(feeTask("put in dollars", 1))
		f.process("app", feeTask("declared in dollars", 2))

		deploy(f, worker.Define[fee]("fee", worker.Version(2, func(old fee) (fee, error) { return fee{100 * old.Amount}, nil })), amount, &cents)
		f.put(feeTask("put in cents", 3))
		f.fireNextHour(f.process("app", feeTask("declared in dollars", 2), feeTask("declared in cents", 4)))
		if slices.Sort(cents); !slices.Equal(cents, []int{3, 4, 100, 200}) {
			t.Errorf("charged %v", cents)
		}
	})
}

func TestATaskThatCameBeforeItsKindHasTheFirstVersionPublished(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var cents []int
		f.put(feeTask("early", 5))
		kind := worker.Define[fee]("fee", worker.Version(2, func(old fee) (fee, error) { return fee{100 * old.Amount}, nil }))
		deploy(f, kind, func(a fee) int { return a.Amount }, &cents)
		if f.fireNextHour(f.process("")); !slices.Equal(cents, []int{5}) {
			t.Errorf("charged %v", cents)
		}
	})
}

func TestAStoredTaskKeepsFiringWithoutANewField(t *testing.T) {
	type taxedFee struct {
		Amount int `json:"amount"`
		Tax    int `json:"tax"`
	}
	eachFleet(t, func(t *testing.T, f *fleet) {
		var amounts []int
		deploy(f, worker.Define[fee]("fee"), func(a fee) int { return a.Amount }, &amounts)
		f.put(feeTask("put", 1))
		f.process("app", feeTask("declared", 2))

		deploy(f, worker.Define[taxedFee]("fee"), func(a taxedFee) int { return a.Amount + a.Tax }, &amounts)
		f.put(feeTask("put", 1))
		if err := Put(t.Context(), f.Client, feeTask("new", 3)); err == nil || !strings.Contains(err.Error(), `"tax"`) {
			t.Errorf("a new task without the field: %v", err)
		}
		f.fireNextHour(f.process("app", feeTask("declared", 2)))
		if slices.Sort(amounts); !slices.Equal(amounts, []int{1, 2}) {
			t.Errorf("charged %v", amounts)
		}
	})
}
